"""The lexer for DECODE's notation: doubts, alternatives, marks, sign names and fillers."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from itertools import accumulate, compress, count, repeat
from operator import sub
from typing import NamedTuple

from decifra.documents.ciphertext import (
    MAX_SYMBOLS,
    Separator,
    check_symbol_count,
    iter_cipher_ranges,
)
from decifra.documents.document import Document, Notice
from decifra.documents.plain_lexer import build_character_pattern
from decifra.documents.symbol_columns import CERTAIN, SymbolColumns, Uncertainty
from decifra.documents.text_sample import SAMPLE_CHARACTER_COUNT

_MARK = r"""(?:\{[^{}\s]{1,9}\}|\ ?\^(?:\{[^{}]{1,20}\}|[A-Z][a-z]+|['_.]{1,2}|\S)
    |_{2,}|_[^\s\d?/]?|(?<=\w)[+~])"""
_LITERAL_SYMBOLS = frozenset("0123456789.,")  # symbols that are their own code in every file
_LITERAL_RUN = re.compile(r"[0-9., ]{1,10000}")
# By the distance between two literal symbols. Any greater distance is a gap.
_SEPARATOR_BY_DISTANCE = {1: Separator.NONE, 2: Separator.NONE}
_FILLER_CHARACTERS = "-=—–_%"
_FILLER = re.compile(f"[{_FILLER_CHARACTERS}]+")

_MIN_NUMERIC_FRACTION = 0.9  # of the symbols: digits, or letters typed for 1
_MIN_TYPED_ONE_FRACTION = 0.03  # of the symbols: `i`, for it to be the transcriber's 1
# Underlines distinguish codes only if the fraction of underlined symbols is in this range.
# Underlines on most of a passage are a later reader's.
_MIN_UNDERLINE_FRACTION, _MAX_UNDERLINE_FRACTION = 0.15, 0.3


class _ParsedSymbol(NamedTuple):
    symbol: str
    code: str
    uncertainty: Uncertainty


class _SymbolParser(dict[str, _ParsedSymbol]):
    """A memoized parser of written forms, under the conventions that the sampled `items` show."""

    def __init__(self, items: list[str]) -> None:
        counts = Counter({item: n for item, n in Counter(items).items() if item not in ".,?"})
        total_count = counts.total()
        digit_count = sum(n for item, n in counts.items() if item[0] in "0123456789iIl")
        letter_i_count = sum(n for item, n in counts.items() if item[0] == "i")
        underline_count = sum(n for item, n in counts.items() if _is_underlined(item))
        self.is_numeric = digit_count > _MIN_NUMERIC_FRACTION * total_count
        self.reads_i_as_one = (
            self.is_numeric and letter_i_count > _MIN_TYPED_ONE_FRACTION * total_count
        )
        self.ignores_underlines = (
            underline_count > _MAX_UNDERLINE_FRACTION * total_count
            or underline_count < _MIN_UNDERLINE_FRACTION * total_count
        )

    def __missing__(self, written: str) -> _ParsedSymbol:
        symbol, (is_uncertain, alternatives, is_illegible) = _parse_doubts(written)
        code = symbol
        if self.ignores_underlines and _is_underlined(symbol):
            code = symbol.replace("__", "") or symbol
            alternatives = tuple(alternative.replace("__", "") for alternative in alternatives)
        if self.reads_i_as_one and code in ("i", "I", "l"):
            code = "1"
        self[written] = _ParsedSymbol(symbol, code, (is_uncertain, alternatives, is_illegible))
        return self[written]


class _SeparatorTable(dict[str, Separator]):
    """A memoized map from the whitespace between two symbols to their separator."""

    def __missing__(self, spacing: str) -> Separator:
        self[spacing] = Separator.GAP if len(spacing) > 1 or spacing == "\t" else Separator.NONE
        return self[spacing]


def lex_decode_symbols(document: Document, notices: list[Notice]) -> SymbolColumns:
    """Return every written symbol of `document` except fillers, and append to `notices`.

    A wide gap becomes `Separator.GAP`.
    """
    pattern = _compile_symbol_pattern(document.text)
    cipher = " ".join(document.get_cipher_runs())
    if len(cipher) > MAX_SYMBOLS:  # lower bounds that reject a huge file before it is lexed
        check_symbol_count(document.name, len(cipher.split(maxsplit=MAX_SYMBOLS)))
        check_symbol_count(document.name, len(re.sub(r"\D+", "", cipher[: 2 * MAX_SYMBOLS])))
    parser = _SymbolParser(cipher[: 4 * SAMPLE_CHARACTER_COUNT].split())
    separator_table, symbols = _SeparatorTable(), SymbolColumns()
    filler_lines: list[int] = []
    pending_separator = Separator.BREAK
    for line, start, end, separator in iter_cipher_ranges(document):
        pending_separator, run = max(pending_separator, separator), line.text[start:end]
        if _LITERAL_RUN.fullmatch(run):  # the fast path, for most lines of a digit cipher
            written = list(run.replace(" ", ""))
            offsets = list(compress(count(start), run.encode().replace(b" ", b"\0")))
            distances = map(sub, offsets[1:], offsets, strict=False)
            inner_separators = map(_SEPARATOR_BY_DISTANCE.get, distances, repeat(Separator.GAP))
        else:
            parts = pattern.split(run, MAX_SYMBOLS + 1)  # whitespace and symbols alternate
            written = parts[1::2]
            offsets = list(accumulate(map(len, parts), initial=start))[1::2]
            inner_separators = map(separator_table.__getitem__, parts[2:-1:2])
        check_symbol_count(document.name, len(symbols) + len(written))
        separators = [pending_separator, *inner_separators, Separator.NONE]
        for index in _find_fillers(written, parser.is_numeric) if _FILLER.search(run) else ():
            filler_lines.append(line.number)
            separators[index : index + 2] = [max(separators[index : index + 2])]
            del written[index], offsets[index]
        pending_separator = separators[len(written)]
        symbols.written += written
        symbols.separators += separators[: len(written)]
        symbols.pages += [line.page] * len(written)
        symbols.lines += [line.number] * len(written)
        symbols.offsets += offsets[: len(written)]
    _parse_written_forms(symbols, parser)
    if filler_lines:
        message = f"fillers set aside, {len(filler_lines)} from here on"
        notices.append(Notice(filler_lines[0], message))
    return symbols


@lru_cache(maxsize=4096)
def get_sign_character(name: str) -> str:
    """Return the Unicode character for the sign `name`, or `name` if there is none."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).upper()
    for unicode_name in (
        f"GREEK SMALL LETTER {words}",
        words,
        words.replace("CAPITAL ", "GREEK CAPITAL LETTER "),
        f"{words} SIGN",
        f"ALCHEMICAL SYMBOL FOR {words}",
    ):
        try:
            character = unicodedata.lookup(unicode_name)
        except KeyError:
            continue
        if character.isprintable():
            return character
    return name


def _compile_symbol_pattern(text: str) -> re.Pattern[str]:
    """Return a pattern that captures one symbol of `text` with its marks and alternatives."""
    base = rf"(?:1/2(?![?\d])|[A-Za-z]{{2,}}|{build_character_pattern(text)})"
    marked = rf"{base}(?:{_MARK}|\?){{0,8}}"
    literal = r"[\d.,](?=\ [^^])"  # matches most symbols without trying each kind of mark
    return re.compile(rf"({literal}|[-=—–_]{{2,}}|\?|{marked}(?:/{marked}){{0,4}})", re.VERBOSE)


def _is_underlined(symbol: str) -> bool:
    return "__" in symbol and "^_" not in symbol


def _parse_doubts(written: str) -> tuple[str, Uncertainty]:
    """Split `written` into its first reading and its doubt mark and alternatives."""
    text = unicodedata.normalize("NFC", written.replace("?", "").replace(" ", ""))
    if text in ("", "*"):
        return written, (True, (), True)
    is_slash_symbol = text.startswith(("1/2", "/")) and "?" not in written
    first, *alternatives = [text] if is_slash_symbol else text.split("/")
    is_uncertain = "?" in written or bool(alternatives)
    return first or text, (is_uncertain, tuple(filter(None, alternatives)), False)


def _parse_written_forms(symbols: SymbolColumns, parser: _SymbolParser) -> None:
    """Fill `symbols.codes` and `symbols.uncertainties`, and remove doubt marks from `written`."""
    symbols.codes = symbols.written[:]
    forms = set(symbols.codes) - _LITERAL_SYMBOLS
    changed_forms = {form for form in forms if parser[form] != (form, form, CERTAIN)}
    if not changed_forms:
        return
    for index in compress(count(), map(changed_forms.__contains__, symbols.codes)):
        symbols.written[index], symbols.codes[index], uncertainty = parser[symbols.codes[index]]
        if uncertainty != CERTAIN:
            symbols.uncertainties[index] = uncertainty


def _find_fillers(written: list[str], is_numeric: bool) -> list[int]:
    """Return the indices of the fillers in one line's `written` symbols, in descending order.

    Unless the cipher `is_numeric`, a single dash inside the line is a symbol.
    """
    edge_indices = (0, len(written) - 1)
    return [
        index
        for index, symbol in reversed(list(enumerate(written)))
        if symbol[0] in _FILLER_CHARACTERS
        and _FILLER.fullmatch(symbol)
        and (is_numeric or len(symbol) > 1 or (index in edge_indices and symbol != "%"))
    ]
