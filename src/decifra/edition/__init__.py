"""The edition: a decipherment with an editor's changes, which are anchored to its tokens."""

from decifra.edition.edition import Edition
from decifra.edition.edits import TextEdit

__all__ = ["Edition", "TextEdit"]
