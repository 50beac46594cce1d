"""Detection of cleartext and its language.

This file imports nothing, so `spans`, `document_lines`, `filters` and `methods` can be used
without loading NumPy or a language model.
"""
