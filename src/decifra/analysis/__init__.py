"""Statistics of a ciphertext that need no key and no language. Nothing here loads Numba."""

from decifra.analysis.classifier import classify_cipher
from decifra.analysis.diagnosis import CipherKind, Diagnosis
from decifra.analysis.repeats import Repeat, find_repeats

__all__ = ["CipherKind", "Diagnosis", "Repeat", "classify_cipher", "find_repeats"]
