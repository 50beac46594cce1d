"""The doubt marks of files whose codes are typed whole: `?`, `24?` and `24|22`."""

import re
from collections import Counter
from dataclasses import replace

from decifra.documents.ciphertext import Ciphertext, Token
from decifra.documents.document import Notice

_UNREAD = re.compile(r"\?+|\[\?+\]|\(\?+\)|\d*\?[\d?]*\d\??")  # wholly or in part
_DOUBTFUL = re.compile(r"(\d+)(?:\?|\(\?\))")
_ALTERNATIVES = re.compile(r"\w+\??(?:\|\w+\??)+|\d+(?:/\d+)+\?")

_MIN_LONG_CODE_FRACTION = 0.5  # of the tokens; among such codes, one character is no likely symbol
_MAX_MARKED_FRACTION = 0.3  # of the tokens; more frequent marks distinguish codes
_MIN_SYMBOL_COUNT = 5  # occurrences, from which a search can tell a letter from unread symbols
_MAX_UNREAD_LETTER_FRACTION = 0.06  # the same among single letters, where `?` may be one more


def parse_doubt_marks(ciphertext: Ciphertext) -> Ciphertext:
    """Return `ciphertext` with its unread symbols, doubtful codes and alternatives flagged.

    Among single characters, `?` stays a symbol if other signs are symbols too.
    """
    text, tokens = ciphertext.document.text, ciphertext.tokens
    if "?" not in text and "|" not in text:
        return ciphertext
    counts = Counter(token.code for token in tokens if not token.is_illegible)
    long_code_count = sum(count for code, count in counts.items() if len(code) > 1)
    has_other_signs = any(not code.isalnum() for code in counts if len(code) == 1 and code != "?")
    has_long_codes = long_code_count >= _MIN_LONG_CODE_FRACTION * len(tokens)
    if has_other_signs and not has_long_codes:
        return ciphertext
    marked_codes = {
        code
        for code in counts
        if any(pattern.fullmatch(code) for pattern in (_UNREAD, _DOUBTFUL, _ALTERNATIVES))
    }
    marked_count = sum(map(counts.__getitem__, marked_codes))
    has_single_letters = not has_long_codes and any(map(str.isalpha, counts))
    max_fraction = _MAX_UNREAD_LETTER_FRACTION if has_single_letters else _MAX_MARKED_FRACTION
    if not 0 < marked_count <= max_fraction * len(tokens):
        return ciphertext
    first = next(token for token in tokens if token.code in marked_codes)
    message = (
        f"{first.symbol!r} is read as an illegible or doubtful symbol, not as a code of its own "
        f"({marked_count} in the text)"
    )
    return replace(
        ciphertext,
        tokens=[_parse_token(token) if token.code in marked_codes else token for token in tokens],
        notices=(*ciphertext.notices, Notice(first.line, message)),
    )


def is_question_mark_ambiguous(literal: Ciphertext) -> bool:
    """Return whether `?` is taken as unread in `literal`, but may be one more of its letters."""
    if literal.document.text.count("?") < _MIN_SYMBOL_COUNT:
        return False
    codes = {token.code for token in literal.tokens}
    has_single_letters = max(map(len, codes)) == 1 and any(map(str.isalpha, codes))
    return has_single_letters and parse_doubt_marks(literal) is not literal


def _parse_token(token: Token) -> Token:
    if _UNREAD.fullmatch(token.code):
        return token._replace(is_uncertain=True, is_illegible=True)
    code, *alternatives = re.findall(r"\w+", token.code)
    return token._replace(code=code, is_uncertain=True, alternatives=tuple(alternatives))
