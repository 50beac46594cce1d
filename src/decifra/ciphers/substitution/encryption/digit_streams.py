"""Encrypting into digit codes that are written without separators.

The order of the draws from `rng` determines the result of a seed, so even a draw that one family
does not use is made for all.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, product
from math import ceil
from random import Random
from typing import Literal, NamedTuple, get_args

from decifra.ciphers.substitution.encryption.nomenclator import add_polyphones
from decifra.errors import DecifraError
from decifra.keys import NULL, SPACE

StreamFamily = Literal[
    "pairs",  # Two digits each.
    "triples",  # Three digits each.
    "nulls",  # Pairs, and one or two null digits that occur in no code.
    "checkerboard",  # The first digit distinguishes a code of one digit from a pair.
    "classes",  # The first digit selects one digit, two or three.
    "long",  # Pairs, and a digit that starts code words of three or four digits.
    "long-nulls",  # The same with a null digit.
    "closed",  # Pairs and null digits, and code words of three digits that a null follows.
    "two-digit-prefix",  # Pairs, of which a few start code words of three or four digits.
    "dot",  # Pairs, and code words of three digits after a dot.
    "marked",  # Pairs, and code words of three digits with a dot over one.
    "signs",  # Pairs, and named signs for the most frequent words.
]
STREAM_FAMILIES: tuple[StreamFamily, ...] = get_args(StreamFamily)
FAMILIES_WITH_NULLS: tuple[StreamFamily, ...] = ("nulls", "long-nulls", "closed")
MAX_NULL_DIGIT_COUNT = 2

_DIGITS = "0123456789"
_SIGNS = ("<sun>", "<moon>", "<cross>", "<star>", "<ring>", "<hook>")
_NULL_RATE_RANGE = (0.04, 0.2)  # Nulls per unit, in a text without word spaces.
# A letter's homophones are proportional to its frequency raised to one of these powers.
_FREQUENCY_EXPONENTS = (0.0, 0.5, 1.0)
_ERROR_TYPES = ("deletion", "deletion", "insertion", "extra digit")  # Drawn uniformly.

type Code = tuple[str, ...]  # Its written symbols.


class StreamToken(NamedTuple):
    """One code of a stream, with its value."""

    code: Code
    value: str | None  # `NULL` for a null, and `None` if an error has corrupted the code.


class _CodePool(NamedTuple):
    """The codes that a key of one family can assign, in the order in which it assigns them."""

    short_codes: list[Code]  # For letters and syllables.
    word_codes: list[Code]
    null_digits: str = ""


def check_stream_family(family: str) -> None:
    """Raise `DecifraError` unless `family` is one of `STREAM_FAMILIES`."""
    if family not in STREAM_FAMILIES:
        raise DecifraError(f"unknown stream family {family!r}: use {', '.join(STREAM_FAMILIES)}")


def encrypt_stream(
    units: Sequence[str], family: StreamFamily, rng: Random, mean_homophone_count: float = 2.0
) -> list[StreamToken]:
    """Return the tokens of `units` under a new key of `family`. See `encrypt_stream_words`."""
    return encrypt_stream_words([units], family, rng, mean_homophone_count)[0]


def encrypt_stream_words(
    words: Sequence[Sequence[str]],
    family: StreamFamily,
    rng: Random,
    mean_homophone_count: float = 2.0,
    *,
    polyphone_count: int = 0,
    null_digit_count: int | None = None,
) -> list[list[StreamToken]]:
    """Return the tokens of each of `words`, a sequence of units, under one new key of `family`.

    A unit is a letter, a two-letter syllable, a word or `SPACE`. `SPACE` is written as a null
    digit if the family has one, and is otherwise omitted. When the family's codes run out, a
    letter has fewer than `mean_homophone_count` codes, and a word or syllable is spelled out.
    `null_digit_count` overrides the number of null digits in one of `FAMILIES_WITH_NULLS`.
    """
    check_stream_family(family)
    unit_counts = Counter(chain.from_iterable(words))
    letter_counts = Counter("".join(chain.from_iterable(words)).replace(SPACE, ""))
    pool = _generate_code_pool(family, len(letter_counts), null_digit_count, rng)
    if len(letter_counts) > len(pool.short_codes):
        raise DecifraError(
            f"the stream family {family!r} has too few codes: {len(pool.short_codes)} "
            f"for {len(letter_counts)} different letters"
        )
    key = _assign_codes(letter_counts, unit_counts, pool, mean_homophone_count, rng)
    add_polyphones(key, [letter for letter, _ in letter_counts.most_common()], polyphone_count, rng)
    has_spaces = SPACE in unit_counts
    null_rate = 0.0 if has_spaces else rng.uniform(*_NULL_RATE_RANGE)
    # In a text with word spaces, the space's null digit already follows each code word.
    has_terminators = family == "closed" and not has_spaces

    def encrypt_word(units: Sequence[str]) -> list[StreamToken]:
        tokens = []
        for unit in units:
            for value in [unit] if unit in key else unit.strip():
                tokens.append(StreamToken(rng.choice(key[value]), value))
            needs_null = unit == SPACE or (has_terminators and len(tokens[-1].code) == 3)
            if pool.null_digits and (needs_null or rng.random() < null_rate):
                null_code = (rng.choice(pool.null_digits),)
                tokens.append(StreamToken(null_code, SPACE if unit == SPACE else NULL))
        return tokens

    return [encrypt_word(units) for units in words]


def add_transcription_errors(
    tokens: Iterable[StreamToken], error_rate: float, rng: Random
) -> list[StreamToken]:
    """Return `tokens`, each with probability `error_rate` of an error.

    An error deletes a symbol of the code, inserts a digit into it, or adds a digit after it.
    """
    written_tokens = []
    for token in tokens:
        if rng.random() >= error_rate:
            written_tokens.append(token)
            continue
        symbols, offset = list(token.code), rng.randrange(len(token.code))
        error_type = rng.choice(_ERROR_TYPES)
        if error_type == "deletion":
            del symbols[offset]
        elif error_type == "insertion" and offset:
            symbols.insert(offset, rng.choice(_DIGITS))
        else:
            written_tokens.append(token)
            symbols = [rng.choice(_DIGITS)]
        if symbols:
            written_tokens.append(StreamToken(tuple(symbols), None))
    return written_tokens


def _assign_codes(
    letter_counts: Counter[str],
    unit_counts: Counter[str],
    pool: _CodePool,
    mean_homophone_count: float,
    rng: Random,
) -> dict[str, list[Code]]:
    """Return the codes of each value. Letters get theirs first, then longer units, then extras."""
    short_codes, word_codes = pool.short_codes[::-1], pool.word_codes[::-1]
    key = {letter: [short_codes.pop()] for letter, _ in letter_counts.most_common()}
    for unit, _ in unit_counts.most_common():
        free_codes = word_codes if len(unit) > 2 and pool.word_codes else short_codes
        if len(unit) > 1 and free_codes:
            key[unit] = [free_codes.pop()]
    exponent = rng.choice(_FREQUENCY_EXPONENTS)

    def compute_load(letter: str) -> float:
        return float(letter_counts[letter] ** exponent / len(key[letter]))

    extra_count = round((mean_homophone_count - 1) * len(letter_counts))
    for _ in range(min(len(short_codes), extra_count)):
        key[max(letter_counts, key=compute_load)].append(short_codes.pop())
    return key


def _generate_code_pool(
    family: StreamFamily, letter_count: int, null_digit_count: int | None, rng: Random
) -> _CodePool:
    """Return shuffled codes of `family`, sized for an alphabet of `letter_count` letters."""

    def shuffle_codes(*symbols_by_position: str) -> list[Code]:
        codes = list(product(*symbols_by_position))
        return rng.sample(codes, len(codes))

    def shuffle_pairs(first_digits: str, second_digits: str) -> list[Code]:
        """About half of all keys use only a few first digits, and the others use all."""
        full_row_count = letter_count // len(second_digits)
        row_count = rng.randint(full_row_count + 2, full_row_count + 12)
        return shuffle_codes(first_digits[:row_count], second_digits)

    digits = "".join(rng.sample(_DIGITS, len(_DIGITS)))
    if family == "triples":
        return _CodePool(shuffle_codes(digits[: rng.choice((2, 4, 10))], digits, digits), [])
    if family == "checkerboard":
        # Each digit that starts pairs replaces one code by ten.
        row_count = max(rng.randint(2, 5), ceil((letter_count - 10) / 9))
        singles = shuffle_codes(digits[row_count:])
        return _CodePool(singles + shuffle_codes(digits[:row_count], digits), [])
    if family == "classes":
        pair_start = rng.randint(1, 2)
        pair_end = pair_start + max(rng.randint(3, 5), letter_count // 10)
        singles = shuffle_codes(digits[pair_end:])
        pairs = shuffle_codes(digits[pair_start:pair_end], digits)
        return _CodePool(singles + pairs, shuffle_codes(digits[:pair_start], digits, digits))

    default_count = {"nulls": rng.randint(1, 2), "long-nulls": 1, "closed": 2}.get(family, 0)
    null_digit_count = null_digit_count or default_count
    null_digits, digits = digits[:null_digit_count], digits[null_digit_count:]
    suffix_digits = [digits] * rng.randint(1, 2)
    if family in ("long", "long-nulls"):
        pairs = shuffle_pairs(digits[1:], digits)
        return _CodePool(pairs, shuffle_codes(digits[0], digits, *suffix_digits), null_digits)
    pairs, word_codes = shuffle_pairs(digits, digits), []
    match family:
        case "two-digit-prefix":
            prefixes = [pairs.pop() for _ in range(rng.randint(1, 3))]
            word_codes = [
                prefix + suffix for prefix in prefixes for suffix in shuffle_codes(*suffix_digits)
            ]
            rng.shuffle(word_codes)
        case "closed":
            word_codes = shuffle_codes(digits, digits, digits)
        case "dot":
            word_codes = shuffle_codes(".", digits[:3], digits, digits)
        case "marked":
            offset = rng.randrange(3)
            word_codes = [
                (*code[:offset], code[offset] + "^.", *code[offset + 1 :])
                for code in shuffle_codes(digits[:3], digits, digits)
            ]
        case "signs":
            word_codes = [(sign,) for sign in _SIGNS]
    return _CodePool(pairs, word_codes, null_digits)
