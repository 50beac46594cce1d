"""Conversion between documents and the formats that other tools and methods expect."""

import re

from decifra.documents.ciphertext import Ciphertext
from decifra.documents.decode_lexer import get_sign_character
from decifra.documents.document import Document, SpanKind
from decifra.documents.segmentation.segmenter import split_symbols

_TRANSCRIBER_MARKUP = re.compile(r"/[^\s/?]+\?|\?|<\s*IL\s*>")
_PLAIN_SEPARATORS = (" ", "  ", "\n", "\n")  # indexed by `Separator`


def format_prepared(document: Document) -> str:
    """Return the text as section 3.1 of Gambardella, Megyesi and Pettersson (2022) prepares it.

    Doubt marks, second alternatives, markup and the spaces between codes are removed, and sign
    names become characters.
    """
    rows: dict[int, list[tuple[int, str]]] = {line.number: [] for line in document.lines}
    for token in split_symbols(document).tokens if document.get_cipher_runs() else []:
        is_named = document.is_decode and len(token.symbol) > 1 and token.symbol.isalpha()
        symbol = get_sign_character(token.symbol) if is_named else token.symbol
        rows[token.line].append((token.place, "" if token.is_illegible else symbol))
    for line in document.lines:
        for span in line.spans:
            if span.kind in (SpanKind.CLEARTEXT, SpanKind.PLAINTEXT):
                words = _TRANSCRIBER_MARKUP.sub("", span.text)
                rows[line.number].append((span.start, f" {words} "))
    lines = (" ".join("".join(text for _, text in sorted(row)).split()) for row in rows.values())
    return "".join(f"{line}\n" for line in lines if line)


def format_plain(ciphertext: Ciphertext) -> str:
    """Return the codes in the manuscript's lines: one space between codes, two at a word gap."""
    parts = (
        (_PLAIN_SEPARATORS[token.separator] if index else "") + token.code
        for index, token in enumerate(ciphertext.tokens)
    )
    return "".join(parts) + "\n"
