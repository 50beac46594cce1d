"""The ways in which a ciphertext can show word boundaries."""

from enum import Enum


class Spacing(Enum):
    """A hypothesis about word boundaries. Each one is searched as a problem of its own."""

    HIDDEN = "nothing shows the word boundaries"
    GAPS = "gaps in the ciphertext separate the words"
    SIGNS = "some codes stand for the word space"
