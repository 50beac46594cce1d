"""The search for a rule that gives the code lengths of a digit stream, before any key search.

A segmentation is scored by its description length. `selection` is the entry point. The modules of
this package load NumPy and Numba, so the rest of `documents` imports them lazily.
"""
