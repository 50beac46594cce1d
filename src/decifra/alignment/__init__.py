"""Recover a key from ciphertexts and their known plaintexts.

From the top down: `bundle` combines several pairs of texts, `segmentation_search` tries each
segmentation, `token_alignment` converts tokens to lattice rows and back, `multi_start` runs
`em_training` from several initializations, and each EM iteration is one `forward_backward` pass.
`key_recovery` derives the key from the result, and `assessment` decides whether to accept it.
"""
