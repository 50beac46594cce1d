"""Matching of numeric codes whose leading zeros a spreadsheet removed from a key or a cipher."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched

from decifra.documents import Ciphertext, Notice, Token
from decifra.keys.key import Key

_SAMPLE_TOKEN_COUNT = 2000
_MIN_TOKEN_FRACTION = 0.01  # Of the tokens, those that show a width. Fewer are scribal errors.
_STREAM_CODE_WIDTHS = (2, 3)
_STREAM_SAMPLE_CODE_COUNT = 150  # A later transcription error would shift all further codes.
_MIN_STREAM_COVERAGE = 0.95  # Of the fixed-width codes of a stream, those that the key must have.


def match_leading_zeros(key: Key, ciphertext: Ciphertext) -> tuple[Key, list[Notice]]:
    """Return `key` with entries for the codes that `ciphertext` pads otherwise, and a warning.

    If there are none, the result is `key` itself and no warning. `ciphertext` may be segmented
    into codes, or into the single digits of a stream.
    """
    tokens = ciphertext.tokens[:_SAMPLE_TOKEN_COUNT]
    is_stream = ciphertext.boundary.kind in ("char", "width", "mixed") or all(
        len(token.code) == 1 for token in tokens
    )
    for codes in _list_fixed_width_samples(tokens) if is_stream else [[t.code for t in tokens]]:
        width = infer_code_width(codes)
        if width is None or (padded_key := pad_codes(key, width)) is key:
            continue
        coverage = sum(map(padded_key.values.__contains__, codes)) / len(codes)
        new_codes = [code for code in codes if code in padded_key.values and code not in key.values]
        if new_codes and (not is_stream or coverage >= _MIN_STREAM_COVERAGE):
            return padded_key, [_create_notice(key, new_codes[0], tokens)]
    return key, []


def infer_code_width(codes: Sequence[str]) -> int | None:
    """Return the width to which `codes` are padded with zeros, which is 1 if they are unpadded.

    The result is None if too few of them show it.
    """
    numbers = [code for code in codes if code.isascii() and code.isdigit()]
    min_count = max(1, _MIN_TOKEN_FRACTION * len(codes))
    if width_counts := Counter(len(code) for code in numbers if len(code) > 1 and code[0] == "0"):
        width, count = width_counts.most_common(1)[0]
        return width if count >= min_count else None
    return 1 if sum(len(code) == 1 for code in numbers) >= min_count else None


def pad_codes(key: Key, width: int) -> Key:
    """Return `key` with a copy of each numeric entry whose code is written to `width` digits.

    The result is `key` itself if that adds nothing, or if it distinguishes codes such as 7 and 07.
    """
    padded_codes = {
        code: code.lstrip("0").zfill(width)
        for code in key.values
        if code.isascii() and code.isdigit()
    }
    if len(set(padded_codes.values())) < len(padded_codes):
        return key
    new_entries = [
        entry._replace(code=padded_codes[entry.code])
        for entry in key.entries
        if padded_codes.get(entry.code, entry.code) != entry.code
    ]
    return replace(key, entries=(*key.entries, *new_entries)) if new_entries else key


def _list_fixed_width_samples(tokens: Sequence[Token]) -> list[list[str]]:
    """Return the first codes of the stream `tokens` for each of `_STREAM_CODE_WIDTHS`."""
    digits = "".join(token.code for token in tokens)
    return [
        list(
            map("".join, batched(digits[: width * _STREAM_SAMPLE_CODE_COUNT], width, strict=False))
        )
        for width in _STREAM_CODE_WIDTHS
    ]


def _create_notice(key: Key, code: str, tokens: Sequence[Token]) -> Notice:
    """Return the warning that `code`, and others like it, matched entries of `key`."""
    key_code = next(item for item in key.values if item.lstrip("0") == code.lstrip("0"))
    line_number = next((token for token in tokens if token.code == code), tokens[0]).line
    return Notice(
        line_number,
        f"the key has no code {code}, so its code {key_code} was used; the same holds for all "
        "codes that differ only in leading zeros, which spreadsheets remove",
    )
