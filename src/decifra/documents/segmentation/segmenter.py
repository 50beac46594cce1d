"""Segmentation of one document, by a given boundary or by each plausible one."""

from collections.abc import Iterator, Sized
from dataclasses import replace
from itertools import compress

from decifra.documents.boundary import CHAR_BOUNDARY, Boundary, parse_boundary
from decifra.documents.ciphertext import Ciphertext, pause_garbage_collection
from decifra.documents.decode_lexer import lex_decode_symbols
from decifra.documents.document import Document, Notice
from decifra.documents.doubt_marks import is_question_mark_ambiguous, parse_doubt_marks
from decifra.documents.hyphenation import mark_hyphenation
from decifra.documents.interpretation import Interpretation
from decifra.documents.plain_lexer import lex_plain_tokens
from decifra.documents.repairs import apply_repairs
from decifra.documents.segmentation.boundary_inference import (
    infer_decode_boundaries,
    infer_gap_characters,
    infer_plain_boundaries,
)
from decifra.documents.segmentation.delimited import join_delimited_codes
from decifra.documents.segmentation.fixed_width import compute_code_lengths, rank_widths
from decifra.documents.segmentation.interpretation_inference import rank_interpretations
from decifra.documents.segmentation.reinterpretation import apply_interpretation
from decifra.documents.segmentation.stream_detection import SAMPLE_SYMBOL_COUNT, is_digit_stream
from decifra.documents.symbol_columns import SymbolColumns
from decifra.documents.text_sample import create_sample
from decifra.errors import DecifraError


@pause_garbage_collection()
def cut(document: Document, boundary: Boundary | str | None = None) -> Ciphertext:
    """Segment `document` into codes by `boundary`, or in the likeliest way if it is None.

    A given `boundary` other than `letters` takes the characters literally.
    """
    if document.repairs:
        return apply_repairs(cut(replace(document, repairs=()), boundary), document.repairs)
    if boundary is None:
        return next(_iter_segmentations(document, infer_widths=True))
    if isinstance(boundary, str):
        boundary = parse_boundary(boundary)
    if boundary.kind == "letters":
        return _cut_letters(document, boundary)
    if boundary.kind == "width":
        return _join_by_width(document, *_lex_symbols(document), boundary.width)
    if document.is_decode:
        return _join_by_boundary(document, *_lex_symbols(document), boundary)
    return parse_doubt_marks(_cut_plain(document, boundary))


@pause_garbage_collection()
def infer_segmentations(document: Document, infer_widths: bool = True) -> list[Ciphertext]:
    """Return the plausible segmentations, likeliest first; only one if the file is unambiguous.

    If `infer_widths` is false, a digit stream is left as its written symbols.
    """
    if document.repairs:
        ciphertexts = infer_segmentations(replace(document, repairs=()), infer_widths)
        return [apply_repairs(ciphertext, document.repairs) for ciphertext in ciphertexts]
    return list(_iter_segmentations(document, infer_widths))


def split_symbols(document: Document) -> Ciphertext:
    """Return one token for each written symbol. `merge_tokens` joins them into codes."""
    return cut(document, CHAR_BOUNDARY)


def _cut_plain(document: Document, boundary: Boundary) -> Ciphertext:
    """Return the literal segmentation of the plain `document` at `boundary`."""
    gap_characters = ""
    if boundary != document.declared_boundary:
        document = mark_hyphenation(document)
        gap_characters = infer_gap_characters(create_sample(document.get_cipher_runs()), boundary)
    tokens = lex_plain_tokens(document, boundary, gap_characters)
    _check_not_empty(document, tokens)
    return Ciphertext(document, boundary, tokens)


def _cut_letters(document: Document, boundary: Boundary) -> Ciphertext:
    """Return the letters of `document` without their case. All else stays in the reading."""
    literal = _cut_plain(document, CHAR_BOUNDARY)
    codes = {token.code for token in literal.tokens}
    signs = sorted(code for code in codes if not code[0].isalpha() and not code.isdecimal())
    interpretation = Interpretation(
        punctuation="".join(signs),
        keeps_numerals=any(map(str.isdecimal, codes)),
        ignores_case=any(map(str.isupper, codes)) and any(map(str.islower, codes)),
    )
    if not any(code[0].isalpha() for code in codes):
        raise DecifraError(f"{document.name}: the boundary is 'letters', but it has no letters")
    return replace(apply_interpretation(literal, interpretation), boundary=boundary)


def _iter_plain_segmentations(document: Document, infer_widths: bool) -> Iterator[Ciphertext]:
    document = mark_hyphenation(document)
    for boundary in infer_plain_boundaries(create_sample(document.get_cipher_runs())):
        literal = _cut_plain(document, boundary)
        if infer_widths and boundary == CHAR_BOUNDARY and is_digit_stream(literal.tokens):
            stream = parse_doubt_marks(literal)
            symbols = SymbolColumns.from_tokens(stream.tokens)
            yield from _iter_widths(document, symbols, list(stream.notices))
            continue
        for interpretation in rank_interpretations(literal):
            yield parse_doubt_marks(apply_interpretation(literal, interpretation))
        if is_question_mark_ambiguous(literal):
            yield literal


def _iter_segmentations(document: Document, infer_widths: bool) -> Iterator[Ciphertext]:
    if document.declared_boundary:
        yield cut(document, document.declared_boundary)
        return
    if not document.is_decode:
        yield from _iter_plain_segmentations(document, infer_widths)
        return
    symbols, notices = _lex_symbols(document)
    for boundary in infer_decode_boundaries(document, symbols):
        if (
            infer_widths
            and boundary == CHAR_BOUNDARY
            and is_digit_stream(symbols.get_prefix(SAMPLE_SYMBOL_COUNT).to_tokens())
        ):
            yield from _iter_widths(document, symbols, notices)
        else:
            yield _join_by_boundary(document, symbols, notices, boundary)


def _iter_widths(
    document: Document, symbols: SymbolColumns, notices: list[Notice]
) -> Iterator[Ciphertext]:
    for width in rank_widths(symbols):
        yield _join_by_width(document, symbols, notices, width)


def _lex_symbols(document: Document) -> tuple[SymbolColumns, list[Notice]]:
    """Return the written symbols of `document`, and the lexer's notices."""
    notices: list[Notice] = []
    if not document.is_decode:
        ciphertext = split_symbols(document)
        return SymbolColumns.from_tokens(ciphertext.tokens), ciphertext.warnings
    symbols = lex_decode_symbols(document, notices)
    _check_not_empty(document, symbols)
    return symbols, notices


def _join_by_width(
    document: Document, symbols: SymbolColumns, notices: list[Notice], width: int
) -> Ciphertext:
    if width == 1:
        return _join_by_boundary(document, symbols, notices, CHAR_BOUNDARY)
    lengths = compute_code_lengths(symbols, width)
    tokens = symbols.join_lengths(lengths)
    short_code_notices = (
        Notice(token.line, f"the code {token.symbol!r} is shorter than {width} symbols")
        for token in compress(tokens, map(width.__gt__, lengths))
        if token.code[0].isdigit()
    )
    return Ciphertext(document, Boundary("width", width), tokens, (*notices, *short_code_notices))


def _join_by_boundary(
    document: Document, symbols: SymbolColumns, notices: list[Notice], boundary: Boundary
) -> Ciphertext:
    notices = notices[:]  # the lexer's notices are shared by all segmentations
    if boundary == CHAR_BOUNDARY:
        tokens = symbols.to_tokens()
    else:
        tokens = join_delimited_codes(symbols, boundary, notices)
    _check_not_empty(document, tokens)
    ciphertext = Ciphertext(document, boundary, tokens, tuple(notices))
    return parse_doubt_marks(ciphertext) if boundary.kind == "space" else ciphertext


def _check_not_empty(document: Document, symbols: Sized) -> None:
    if not symbols:
        raise DecifraError(f"{document.name}: there are no cipher symbols in it")
