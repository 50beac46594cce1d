"""Matching of a letter cryptogram with a key or pins that are written in the other case."""

from collections.abc import Container, Iterable
from dataclasses import replace

from decifra.documents.ciphertext import Ciphertext


def is_single_case_alphabet(codes: Iterable[str]) -> bool:
    """Return whether `codes` are mostly single letters, all of which have the same case."""
    distinct_codes = set(codes)
    letters = "".join(code for code in distinct_codes if len(code) == 1 and code.isalpha())
    return 2 * len(letters) > len(distinct_codes) and (letters.isupper() or letters.islower())


def list_case_variants(ciphertext: Ciphertext, key_codes: Container[str]) -> list[Ciphertext]:
    """Return `ciphertext` in each case in which `key_codes` has its letters, or else as it is."""
    codes = {token.code for token in ciphertext.tokens}
    swapped_codes = {code: code.swapcase() for code in codes if code.isalpha()}
    if not is_single_case_alphabet(codes) or not any(
        code in key_codes for code in swapped_codes.values()
    ):
        return [ciphertext]
    tokens = [
        token._replace(code=swapped_codes[token.code]) if token.code in swapped_codes else token
        for token in ciphertext.tokens
    ]
    swapped = replace(ciphertext, tokens=tokens)
    return [ciphertext, swapped] if any(code in key_codes for code in swapped_codes) else [swapped]
