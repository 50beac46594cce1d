"""The result that all container readers share, and the limit on its size."""

from typing import Literal, NamedTuple

from decifra.documents.boundary import Boundary
from decifra.documents.document import Notice
from decifra.documents.line_region import LineRegion
from decifra.errors import DecifraError

MAX_TEXT_LENGTH = 20_000_000  # characters
PAGE_HEADER = "#PAGE"  # It starts a page, and does not select DECODE's notation.

# What the caller expects. It selects among a file's layers, such as original and regularized text.
type Purpose = Literal["cipher", "key", "plaintext"]


class Extraction(NamedTuple):
    """The content of a file as a text file would hold it. Line numbers refer to `text`."""

    text: str
    notices: tuple[Notice, ...] = ()
    regions: tuple[LineRegion, ...] = ()
    boundary: Boundary | None = None  # set if the file lists its tokens one by one


def check_text_length(length: int, name: str) -> None:
    """Raise `DecifraError` for the file `name` if `length` exceeds `MAX_TEXT_LENGTH`."""
    if length > MAX_TEXT_LENGTH:
        raise DecifraError(f"{name}: its text has more than {MAX_TEXT_LENGTH:,} characters")
