"""The lexer for plain files, where any character but whitespace or a delimiter is a symbol."""

import re
import unicodedata
from collections import Counter
from itertools import accumulate, chain, pairwise, repeat
from operator import attrgetter, sub

from decifra.documents.boundary import DELIMITERS, Boundary
from decifra.documents.ciphertext import (
    MAX_SYMBOLS,
    Separator,
    Token,
    check_symbol_count,
    create_tokens,
    iter_cipher_ranges,
)
from decifra.documents.document import Document
from decifra.documents.symbol_columns import CERTAIN
from decifra.documents.text_sample import (
    INVISIBLE_CHARACTERS,
    compute_match_fraction,
    create_sample,
    has_regular_groups,
    split_items,
)

_BLANK = rf"\s{INVISIBLE_CHARACTERS}"
_SIGN_NAME = r"<(?:[^\W\d][\w+-]{0,30}|\d[^\W\d_][\w+-]{0,30}|\d[+-])>"

_MIN_QUOTED_FRACTION = 0.95  # of the items, for quotes to be a spreadsheet's and not symbols
_MIN_DIGIT_FRACTION = 0.8  # of the other characters, for `<name>` to be one symbol
_MAX_COLUMN_CODES_PER_LINE = 1.1  # on average, in a file with one code on each line
_ALIGNMENT_SAMPLE_ROWS = 50
_MIN_ALIGNED_PAIRS = 9  # of adjacent codes, to show that they are padded to one width


def build_character_pattern(text: str) -> str:
    """Return a regular expression for one character of `text` with its combining marks."""
    if text.isascii():
        return f"[^{_BLANK}]"
    marks = sorted(
        character
        for character in set(text)
        if unicodedata.category(character)[0] == "M" or "🏻" <= character <= "🏿"
    )
    return rf"[^{_BLANK}](?:[{''.join(marks)}\u200c]|\u200d\S?)*"


def lex_plain_tokens(document: Document, boundary: Boundary, gap_characters: str) -> list[Token]:
    """Split `document` at the delimiter of `boundary`, or into characters.

    `gap_characters` stand between words, and are not symbols.
    """
    runs = document.get_cipher_runs()
    sample = create_sample(runs)
    delimiters = DELIMITERS.get(boundary.kind, "")
    if delimiters and sample.startswith('"'):
        quoted_fraction = compute_match_fraction(split_items(sample, delimiters), r'"\w+"')
        if quoted_fraction > _MIN_QUOTED_FRACTION:
            delimiters += '"'
    pattern = _compile_code_pattern(document, sample, boundary, delimiters + gap_characters)
    if sum(map(len, runs)) > MAX_SYMBOLS:
        symbol_count = 0
        for run in runs:
            symbol_count += pattern.subn("", run, count=MAX_SYMBOLS + 1)[1]
            check_symbol_count(document.name, symbol_count)
    spacings = pattern.split(sample)[2:-1:2]
    is_column = len(spacings) + 1 < _MAX_COLUMN_CODES_PER_LINE * (sample.count("\n") + 1)
    if is_column and (tokens := _lex_column(document, pattern)):
        return tokens
    separator_table = _SeparatorTable(sample, spacings, delimiters, gap_characters, boundary)
    is_normalized = (
        document.text.isascii() and boundary.kind != "gap" and not document.declared_boundary
    )
    return _lex_lines(document, pattern, separator_table, is_column, is_normalized)


class _SymbolTable(dict[str, str]):
    """A memoized map from written form to symbol, so that equal symbols share one string."""

    def __missing__(self, written: str) -> str:
        self[written] = unicodedata.normalize("NFC", "".join(written.split()))
        return self[written]


class _SeparatorTable(dict[str, Separator]):
    """A memoized map from the text between two codes to their separator.

    That text is a word gap if it is more than the most frequent of the sample's `spacings`.
    """

    def __init__(
        self,
        sample: str,
        spacings: list[str],
        delimiters: str,
        gap_characters: str,
        boundary: Boundary,
    ) -> None:
        counts = {spacing: n for spacing, n in Counter(spacings).items() if "\n" not in spacing}
        self.usual_spacing = max(counts, key=counts.__getitem__, default="")
        self.delimiters, self.gap_characters = delimiters, gap_characters
        # Columns padded to one width, and regular groups, carry no information about words.
        if boundary.kind == "char":
            self.ignores_whitespace = has_regular_groups(sample)
        else:
            self.ignores_whitespace = len(counts) > 1 and _has_aligned_columns(sample)

    def __missing__(self, spacing: str) -> Separator:
        self[spacing] = Separator.GAP if self._is_gap(spacing) else Separator.NONE
        return self[spacing]

    def _is_gap(self, spacing: str) -> bool:
        usual = self.usual_spacing
        punctuation, usual_punctuation = spacing.strip(), usual.strip()
        if len(punctuation) > len(usual_punctuation):
            return True
        if any(character in self.gap_characters for character in punctuation):
            return True
        if self.ignores_whitespace:
            return False
        if self.delimiters:
            padding = len(spacing) - len(punctuation)
            return not punctuation or padding > len(usual) - len(usual_punctuation)
        return len(spacing) > len(usual) or ("\t" in spacing and "\t" not in usual)


def _compile_code_pattern(
    document: Document, sample: str, boundary: Boundary, excluded_characters: str
) -> re.Pattern[str]:
    """Return a pattern that captures one code, which has none of `excluded_characters`."""
    excluded = re.escape(excluded_characters)
    if boundary.kind == "char":
        name_pattern = ""
        if "<" in sample:
            other_characters = list(re.sub(rf"{_SIGN_NAME}|\s", "", sample))
            if compute_match_fraction(other_characters, r"\d") > _MIN_DIGIT_FRACTION:
                name_pattern = f"{_SIGN_NAME}|"
        lookahead = f"(?![{excluded}])" if excluded else ""
        return re.compile(f"({name_pattern}{lookahead}{build_character_pattern(document.text)})")
    item = f"[^{_BLANK}{excluded}]+"
    has_inner_spaces = boundary.kind == "gap" or (
        boundary == document.declared_boundary and boundary.kind in DELIMITERS
    )
    return re.compile(rf"({item}(?:[^\S\t]{item})*)" if has_inner_spaces else f"({item})")


def _lex_lines(
    document: Document,
    pattern: re.Pattern[str],
    separator_table: _SeparatorTable,
    is_column: bool,
    is_normalized: bool,
) -> list[Token]:
    """Return a token for each match of `pattern`.

    If `is_column`, most lines have one code, so only a blank line is a gap. If `is_normalized`,
    each match is already a symbol.
    """
    tokens: list[Token] = []
    symbol_table, certain_fields = _SymbolTable(), list(map(repeat, CERTAIN))
    empty_run_separator = Separator.GAP if separator_table.gap_characters else Separator.NONE
    line_number, pending_separator = 0, Separator.BREAK
    for line, start, end, separator in iter_cipher_ranges(document):
        if is_column and separator is Separator.LINE:
            separator = Separator.GAP if line.number > line_number + 1 else Separator.NONE
        if separator > pending_separator:
            pending_separator = separator
        line_number = line.number
        parts = pattern.split(line.text[start:end])  # spacings and codes alternate
        if len(parts) == 1:
            pending_separator = max(pending_separator, empty_run_separator)
            continue
        if len(parts) == 3:
            symbol, offset = symbol_table[parts[1]], start + len(parts[0])
            tokens.append(Token(symbol, symbol, pending_separator, line.page, line_number, offset))
        else:
            symbols = parts[1::2]
            if not is_normalized:
                symbols = list(map(symbol_table.__getitem__, symbols))
            separators = [pending_separator, *map(separator_table.__getitem__, parts[2:-1:2])]
            offsets = list(accumulate(map(len, parts), initial=start))[1::2]
            locations = repeat(line.page), repeat(line_number), offsets
            tokens += create_tokens(
                zip(symbols, symbols, separators, *locations, *certain_fields, strict=False)
            )
        pending_separator = Separator.NONE
    return tokens


def _lex_column(document: Document, pattern: re.Pattern[str]) -> list[Token]:
    """Return the tokens in bulk if every line is exactly one code, and otherwise none.

    Only a blank line is a gap.
    """
    line_numbers, pages, texts, spans = (
        list(map(attrgetter(name), document.lines)) for name in ("number", "page", "text", "spans")
    )
    parts_by_text = {text: pattern.split(text, 2) for text in set(texts)}
    if any(spans) or set(map(len, parts_by_text.values())) != {3}:
        return []
    symbol_table = _SymbolTable()
    symbol_by_text = {text: symbol_table[parts[1]] for text, parts in parts_by_text.items()}
    offset_by_text = {text: len(parts[0]) for text, parts in parts_by_text.items()}
    symbols = list(map(symbol_by_text.__getitem__, texts))
    line_distances = map(sub, line_numbers[1:], line_numbers, strict=False)
    separators = chain(
        [Separator.BREAK], map({1: Separator.NONE}.get, line_distances, repeat(Separator.GAP))
    )
    locations = pages, line_numbers, map(offset_by_text.__getitem__, texts)
    rows = zip(symbols, symbols, separators, *locations, *map(repeat, CERTAIN), strict=False)
    return list(create_tokens(rows))


def _has_aligned_columns(sample: str) -> bool:
    """Return whether codes are padded to one width, so their starts or ends are evenly spaced."""
    rows = sample.split("\n")[:_ALIGNMENT_SAMPLE_ROWS]
    pairs = [pair for row in rows for pair in pairwise(re.finditer(r"\S+", row))]
    start_distances = {right.start() - left.start() for left, right in pairs}
    end_distances = {right.end() - left.end() for left, right in pairs}
    return len(pairs) >= _MIN_ALIGNED_PAIRS and 1 in (len(start_distances), len(end_distances))
