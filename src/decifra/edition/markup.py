"""The markup of an edited text: `[supplied letters]`, `{a note}` and `<an unread code>`.

A text is a sequence of letters, each with a gap before it. A gap is the markup of everything else:
punctuation, supplied letters, notes, a space for a word space and a line feed for a new paragraph.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from decifra.errors import DecifraError
from decifra.text.normalization import get_base_letter

type PieceKind = Literal["letter", "punctuation", "space", "supplied", "note", "unread"]

WORD_SPACE, PARAGRAPH_BREAK = " ", "\n"

_RESERVED_CHARACTER = re.compile(r"[\\\[\]{}<>]")
_ESCAPE = re.compile(r"\\([\\\[\]{}<>])")
_CHARACTER = re.compile(r"\S[\u0300-\u036f\u1dc0-\u1dff]*")  # with its combining marks
_PIECE = re.compile(
    r"(?P<space>\s+)"
    r"|\[(?P<supplied>(?:\\.|[^\\\[\]])*+)\]"
    r"|\{(?P<note>(?:\\.|[^\\{}])*+)\}"
    r"|<(?P<unread>(?:\\.|[^\\<>\n])*+)>"
    r"|(?P<stray>[\[\]{}<>])"
    rf"|(?P<character>{_ESCAPE.pattern}|{_CHARACTER.pattern})"
)
_BRACKETS: dict[PieceKind, tuple[str, str]] = {
    "supplied": ("[", "]"),
    "note": ("{", "}"),
    "unread": ("<", ">"),
}
_LETTER_VARIANTS = {"v": "u", "j": "i", "ſ": "s", "ς": "σ"}


class Piece(NamedTuple):
    """One element of a text. `text` has neither brackets nor escapes."""

    kind: PieceKind
    text: str

    @property
    def markup(self) -> str:
        """The piece as an edited text writes it."""
        escaped_text = _RESERVED_CHARACTER.sub(r"\\\g<0>", self.text)
        opening, closing = _BRACKETS.get(self.kind, ("", ""))
        return opening + escaped_text + closing


class TypedLetter(NamedTuple):
    """A letter, a digit or an unread code of an edited text."""

    gap: tuple[Piece, ...]
    piece: Piece
    line: int  # in the edited text, from 1

    @property
    def starts_word(self) -> bool:
        """Whether the gap has a word space or a paragraph break."""
        return has_space(self.gap)


def parse_text(text: str) -> tuple[list[TypedLetter], tuple[Piece, ...]]:
    """Return the letters of `text` and the gap after the last one.

    Raises `DecifraError`, naming the line, for a bracket that has no partner.
    """
    text = re.sub(r"\r\n?", "\n", unicodedata.normalize("NFC", text))
    letters: list[TypedLetter] = []
    gap: list[Piece] = []
    for piece, line in _iter_pieces(text.rstrip()):
        if piece.kind in ("letter", "unread"):
            letters.append(TypedLetter(tuple(gap), piece, line))
            gap = []
        elif piece.kind != "space" or letters or gap:
            gap.append(piece)
    return letters, tuple(gap)


@lru_cache(maxsize=1024)
def parse_gap(gap: str) -> tuple[Piece, ...]:
    """Return the pieces of a stored `gap`, in which one line feed is a paragraph break."""
    return tuple(piece for piece, _ in _iter_pieces(gap.replace(PARAGRAPH_BREAK, "\n\n")))


def format_gap(pieces: tuple[Piece, ...]) -> str:
    """Return the stored form of a gap."""
    return "".join(piece.markup for piece in pieces)


def has_space(pieces: tuple[Piece, ...]) -> bool:
    """Return whether `pieces` separate two words."""
    return any(piece.kind == "space" for piece in pieces)


@lru_cache(maxsize=4096)
def split_value(value: str) -> tuple[tuple[bool, Piece], ...]:
    """Return each character of `value` that is not a space, and whether a space precedes it."""
    value = unicodedata.normalize("NFC", value)
    return tuple(
        (value[: match.start()][-1:].isspace(), _create_character_piece(match[0]))
        for match in _CHARACTER.finditer(value)
    )


@lru_cache(maxsize=4096)
def fold_piece(piece: Piece) -> str:
    """Return what identifies `piece` apart from capitals, accents, u and v, and i and j."""
    if piece.kind != "letter":
        return piece.markup
    letter = get_base_letter(piece.text.lower()[0])
    return _LETTER_VARIANTS.get(letter, letter)


def _create_character_piece(character: str) -> Piece:
    return Piece("letter" if character[0].isalnum() else "punctuation", character)


def _iter_pieces(text: str) -> Iterator[tuple[Piece, int]]:
    """Yield each piece of `text` with its line number. Empty brackets are skipped."""
    line = 1
    for match in _PIECE.finditer(text):
        match match.lastgroup:
            case "character":
                yield _create_character_piece(_ESCAPE.sub(r"\1", match[0])), line
            case "space":
                is_paragraph = match[0].count("\n") > 1
                yield Piece("space", PARAGRAPH_BREAK if is_paragraph else WORD_SPACE), line
            case "supplied" | "note" | "unread" as kind:
                if content := re.sub(r"\s+", " ", _ESCAPE.sub(r"\1", match[kind])):
                    yield Piece(kind, content), line
            case _:
                raise DecifraError(
                    f"line {line}: the bracket {match[0]} has no partner; "
                    f"write \\{match[0]} for the character itself"
                )
        line += match[0].count("\n")
