"""The kinds of boundary between codes, and the option that names them."""

import re
from dataclasses import dataclass

from decifra.errors import DecifraError

# The characters of each punctuation boundary. Inference tries them in this order.
DELIMITERS = {
    "comma": ",",
    "semicolon": ";",
    "dot": ".·",
    "dash": "-–—",
    "bar": "|",
    "slash": "/",
    "colon": ":",
}
DELIMITER_CHARACTERS = "".join(DELIMITERS.values())

_PLURAL_NAMES = {
    "space": "spaces",
    "dot": "dots",
    "comma": "commas",
    "semicolon": "semicolons",
    "colon": "colons",
    "dash": "dashes",
    "bar": "bars",
    "slash": "slashes",
    "gap": "wide gaps",
}


@dataclass(frozen=True)
class Boundary:
    """The convention that tells where one code ends and the next begins."""

    # A key of `DELIMITERS`, `space`, `gap`, `char`, `letters`, `width`, or `mixed` for any other.
    kind: str
    width: int = 0  # symbols in each code, if `kind` is `width`

    @property
    def is_delimited(self) -> bool:
        """Whether the codes come from anything other than counting symbols."""
        return self.kind not in ("char", "letters", "width")

    @property
    def option(self) -> str:
        """The form that `parse_boundary` reads."""
        return f"width:{self.width}" if self.kind == "width" else self.kind

    def __str__(self) -> str:
        if self.kind in _PLURAL_NAMES:
            return f"codes separated by {_PLURAL_NAMES[self.kind]}"
        if self.kind == "width":
            return f"codes of {self.width} symbols each"
        if self.kind == "letters":
            return "each letter is a code"
        return "each written symbol is a code" if self.kind == "char" else "codes of mixed length"


@dataclass(frozen=True)
class StreamBoundary(Boundary):
    """A boundary that was inferred in a digit stream. `rule` describes it in words."""

    rule: str = ""

    def __str__(self) -> str:
        return self.rule


CHAR_BOUNDARY = Boundary("char")


def parse_boundary(text: str) -> Boundary:
    """Return the boundary that `text` names, such as `dot` or `width:2`."""
    option = text.strip().lower()
    if option in _PLURAL_NAMES or option in ("char", "letters"):
        return Boundary(option)
    if match := re.fullmatch(r"(?:width\s*[:=]?\s*)?([1-9])", option):
        return CHAR_BOUNDARY if match[1] == "1" else Boundary("width", int(match[1]))
    raise DecifraError(
        f"unknown code boundary {text!r}: "
        f"use {', '.join(_PLURAL_NAMES)}, char, letters, or width:1 to width:9"
    )
