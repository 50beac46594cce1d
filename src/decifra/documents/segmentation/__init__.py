"""Segmentation of a document's cipher symbols into codes.

Importing this package loads neither NumPy nor Numba. Only the search in `streams` needs them.
"""

from decifra.documents.ciphertext import Segmentation
from decifra.documents.segmentation.candidates import SegmentationCandidates, list_segmentations
from decifra.documents.segmentation.stream_detection import is_digit_stream
from decifra.documents.segmentation.viterbi import find_best_segmentation

__all__ = [
    "Segmentation",
    "SegmentationCandidates",
    "find_best_segmentation",
    "is_digit_stream",
    "list_segmentations",
]
