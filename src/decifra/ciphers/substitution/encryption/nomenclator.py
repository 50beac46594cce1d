"""Generating a homophonic key or a nomenclator with fixed-width codes, and encrypting with it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from numbers import Integral, Real
from random import Random
from typing import Literal, NamedTuple, get_args

from decifra.errors import DecifraError
from decifra.keys import DOUBLE, NULL, SPACE
from decifra.models.unit_tables import VOWELS, is_syllable

# Not a `type` alias, because `typing.get_args` lists its options.
HomophoneScheme = Literal["simple", "two", "uneven"]
KeyLayout = Literal[
    "random",  # Numbers in no order.
    "sections",  # A range of numbers for each kind of value, in no order within it.
    "alphabetical",  # The same, in alphabetical order within each range.
    "one-part",  # All values in one alphabetical list.
    "columns",  # Alphabetical sections, written down ten columns and numbered along the rows.
    "syllabic",  # Alphabetical sections, with codes such as xa xe xi for the open syllables.
    "marks",  # Alphabetical sections, in which a marked code adds a letter to its syllable.
    "signs",  # Graphic signs for the letters, and random numbers for the rest.
]
KEY_LAYOUTS: tuple[KeyLayout, ...] = get_args(KeyLayout)
DIGIT_LAYOUTS = KEY_LAYOUTS[: KEY_LAYOUTS.index("syllabic")]
type Codebook = dict[str, list[str]]  # The codes of each value.

MAX_FRACTION = 0.9  # Of the tokens, for nulls and for wrong codes; of long words, for names.
MAX_FEATURE_COUNT = 10_000
MAX_POLYPHONE_COUNT = 6  # Each takes two of the 12 most frequent letters.
NULL_CODE_COUNT = 6
_MIN_LONG_WORD_LENGTH = 6  # Letters. It separates `code_words` from `short_words`.
_SYLLABLE_USE_PROBABILITY = 0.8  # That the scribe uses a syllable's code where it fits.


@dataclass(frozen=True)
class KeyFeatures:
    """What a key has besides letters. The fields are the parameters of `decifra.encrypt`."""

    nulls: float = 0.0  # The fraction of the tokens that are nulls.
    space_signs: int = 0  # The number of codes for the word space.
    doubling: bool = False  # Whether a sign repeats a consonant.
    syllables: bool = False  # Whether each consonant-vowel pair has a code.
    short_words: int = 0  # At most this many of the text's most frequent short words get codes.
    code_words: int = 0  # At most this many of its long words get codes, one digit longer.
    polyphones: int = 0  # The number of codes that stand for two letters.
    ordered: bool = False  # Whether the codes ascend in the order of the alphabet.
    slips: float = 0.0  # The fraction of the tokens that are written with a wrong code.
    profile: str | None = None  # A name in `PROFILES`, which selects the syllables and words.
    layout: KeyLayout | None = None  # Of a profile's codes. The default is "random".
    names: float = 0.0  # With a profile, the fraction of the long words that get their own codes.

    def __post_init__(self) -> None:
        for name in ("nulls", "slips", "names"):
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 <= float(value) <= MAX_FRACTION):
                raise DecifraError(
                    f"{name} must be a fraction from 0 to {MAX_FRACTION}, got {value!r}"
                )
        for name in ("space_signs", "short_words", "code_words", "polyphones"):
            value = getattr(self, name)
            limit = MAX_POLYPHONE_COUNT if name == "polyphones" else MAX_FEATURE_COUNT
            if not (isinstance(value, Integral) and 0 <= int(value) <= limit):
                raise DecifraError(f"{name} must be an integer from 0 to {limit:,}, got {value!r}")
        self._check_profile_options()

    def _check_profile_options(self) -> None:
        if self.layout not in (None, *KEY_LAYOUTS):
            raise DecifraError(f"unknown layout {self.layout!r}: use {', '.join(KEY_LAYOUTS)}")
        if self.profile is None:
            for name in ("layout", "names"):
                if value := getattr(self, name):
                    raise DecifraError(f"{name}={value!r} applies only with a profile")
            return
        if not isinstance(self.profile, str):
            raise DecifraError(f"profile must be a name such as 'table', got {self.profile!r}")
        for name in ("doubling", "syllables", "short_words", "code_words", "ordered"):
            if value := getattr(self, name):
                raise DecifraError(
                    f"profile={self.profile!r} cannot be combined with {name}={value!r}, because "
                    "the profile and the layout determine the entries and their order"
                )


class PlaintextUnit(NamedTuple):
    """What one token encrypts."""

    value: str  # As the key lists it.
    text: str  # As the plaintext has it: the repeated letter if `value` is `DOUBLE`.


def allocate_homophones(
    frequencies: Mapping[str, float], scheme: HomophoneScheme
) -> dict[str, int]:
    """Return the number of codes for each letter of `frequencies`.

    With `"uneven"`, letters up to the mean frequency get 1 code (the rarer half) or 2, and the
    others get 3, 4 or 5 by thirds.
    """
    if scheme != "uneven":
        return dict.fromkeys(frequencies, {"simple": 1, "two": 2}[scheme])
    mean_frequency = sum(frequencies.values()) / len(frequencies)
    ascending = sorted(frequencies, key=lambda letter: (frequencies[letter], letter))
    rare = [letter for letter in ascending if frequencies[letter] <= mean_frequency]
    frequent = ascending[len(rare) :]
    code_counts = {letter: 1 + 2 * rank // len(rare) for rank, letter in enumerate(rare)}
    code_counts |= {letter: 3 + 3 * rank // len(frequent) for rank, letter in enumerate(frequent)}
    return {letter: code_counts[letter] for letter in frequencies}


def generate_key(
    code_counts: Mapping[str, int], rng: Random, is_ordered: bool = False, min_width: int = 2
) -> Codebook:
    """Give each value its number of distinct codes, all of one width of `min_width` digits or more.

    The codes are random, or with `is_ordered` consecutive in the order of `code_counts`.
    """
    total_count = sum(code_counts.values())
    width = max(min_width, len(str(total_count - 1)))
    integers = rng.sample(range(10**width), total_count)
    if is_ordered:
        first_number = min(integers, default=0)
        integers = list(reversed(range(first_number, first_number + total_count)))
    codes = [f"{number:0{width}}" for number in integers]
    return {
        value: sorted(codes.pop() for _ in range(count)) for value, count in code_counts.items()
    }


def generate_nomenclator(
    homophone_counts: Mapping[str, int], words: Sequence[str], features: KeyFeatures, rng: Random
) -> Codebook:
    """Return a key with `features` for a text of `words`, given each letter's number of codes."""
    text = "".join(words)
    code_counts = dict(homophone_counts)
    if features.syllables:
        used_letters = set(text)
        pairs = (
            onset + vowel
            for onset in homophone_counts
            for vowel in VOWELS
            if {onset, vowel} <= used_letters
        )
        code_counts |= dict.fromkeys(filter(is_syllable, pairs), 1)
    ranked_words = [word for word, _ in Counter(words).most_common() if word not in code_counts]
    short_words = [word for word in ranked_words if len(word) < _MIN_LONG_WORD_LENGTH]
    long_words = [word for word in ranked_words if len(word) >= _MIN_LONG_WORD_LENGTH]
    code_counts |= dict.fromkeys(sorted(short_words[: features.short_words]), 1)
    sign_counts = {
        SPACE: features.space_signs,
        DOUBLE: 1 if features.doubling else 0,
        NULL: NULL_CODE_COUNT if features.nulls else 0,
    }
    code_counts |= {value: count for value, count in sign_counts.items() if count}
    key = generate_key(code_counts, rng, features.ordered)
    word_code_width = len(next(iter(key.values()))[0]) + 1
    word_code_counts = dict.fromkeys(sorted(long_words[: features.code_words]), 1)
    key |= generate_key(word_code_counts, rng, features.ordered, word_code_width)
    add_polyphones(key, sorted(homophone_counts, key=text.count)[::-1], features.polyphones, rng)
    return key


def add_polyphones[Code](
    key: Mapping[str, list[Code]], ranked_letters: Sequence[str], polyphone_count: int, rng: Random
) -> None:
    """Make `polyphone_count` pairs of frequent letters share their first code in `key`, in place.

    `ranked_letters` are the letters of `key`, most frequent first.
    """
    letters = ranked_letters[: 2 * MAX_POLYPHONE_COUNT]
    if 2 * polyphone_count > len(letters):
        raise DecifraError(
            f"polyphones must be at most {len(letters) // 2} for {len(letters)} different letters, "
            f"got {polyphone_count}"
        )
    for first, second in batched(rng.sample(letters, 2 * polyphone_count), 2, strict=True):
        key[second][0] = key[first][0]


def split_word(
    word: str, key: Mapping[str, list[str]], features: KeyFeatures, rng: Random
) -> list[PlaintextUnit]:
    """Return the units with which a scribe writes `word`, with its nulls and its word space."""
    units = [PlaintextUnit(word, word)] if word in key else []
    offset = len(word) if units else 0
    while offset < len(word):
        letter, pair = word[offset], word[offset : offset + 2]
        has_syllable_code = features.syllables and is_syllable(pair) and pair in key
        if DOUBLE in key and offset and letter == word[offset - 1] and letter not in VOWELS:
            unit = PlaintextUnit(DOUBLE, letter)
        elif has_syllable_code and rng.random() < _SYLLABLE_USE_PROBABILITY:
            unit = PlaintextUnit(pair, pair)
        else:
            unit = PlaintextUnit(letter, letter)
        units.append(unit)
        offset += len(unit.text)
    if SPACE in key:
        units.append(PlaintextUnit(SPACE, SPACE))
    return insert_nulls(units, features.nulls, rng)


def insert_nulls(
    units: Sequence[PlaintextUnit], null_fraction: float, rng: Random
) -> list[PlaintextUnit]:
    """Return `units` with random nulls, which make about `null_fraction` of the result."""
    units_with_nulls = []
    for unit in units:
        while null_fraction and rng.random() < null_fraction:
            units_with_nulls.append(PlaintextUnit(NULL, NULL))
        units_with_nulls.append(unit)
    return units_with_nulls


def encrypt_values(values: Sequence[str], key: Mapping[str, list[str]], rng: Random) -> list[str]:
    """Return a code for each of `values`, drawn uniformly from its homophones."""
    return [rng.choice(key[value]) for value in values]


def add_wrong_codes(codes: list[str], error_rate: float, rng: Random) -> list[str]:
    """Return `codes`, each replaced with probability `error_rate` by a random one of them."""
    if not error_rate:
        return codes
    return [rng.choice(codes) if rng.random() < error_rate else code for code in codes]
