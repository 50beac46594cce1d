"""The ordered alphabets on which shifts operate, and reference frequencies of their letters."""

import math
from collections.abc import Iterable
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from decifra.text.languages import CYRILLIC, GREEK, LATIN

SCRIPTS = (LATIN, GREEK, CYRILLIC)
# What a writer uses for a letter that the alphabet lacks, in order of preference.
REPLACEMENTS = {"j": "i", "k": "c", "u": "v", "v": "u", "w": "uv", "x": "s", "y": "i"}

_COMMON_OMISSIONS = {"": 0.75, "j": 0.04, "jv": 0.04, "ju": 0.02, "jvw": 0.03, "jkwxy": 0.02}
_RARE_OMISSIONS_PROBABILITY = 0.1  # The total for all other subsets of j, k, w, and u or v.
_FREQUENCY_FLOOR = 2.0  # Per mille. It covers foreign words and transcription errors.

# Per mille, in alphabetical order, from the shipped models of all periods. They are listed here so
# that the statistics need no model.
REFERENCE_FREQUENCIES = {
    LATIN: {
        "de": "55 20 32 56 173 13 30 50 75 3 10 37 26 106 31 6 0 68 61 57 40 15 18 0 5 13",
        "en": "76 15 25 41 132 24 18 64 64 1 6 37 27 68 77 16 1 61 63 94 30 9 21 2 26 0",
        "es": "122 12 37 52 137 7 12 9 56 5 0 56 27 70 95 24 16 64 81 39 47 9 0 2 16 5",
        "fr": "75 9 31 36 176 11 9 7 69 6 0 54 29 69 58 27 15 67 82 70 67 18 0 4 7 3",
        "it": "110 9 45 40 124 11 17 14 103 0 0 60 26 71 94 28 7 66 55 64 30 19 0 0 0 6",
        "la": "85 15 39 31 116 9 11 8 117 1 0 31 56 63 57 28 15 63 76 81 80 11 0 5 1 0",
        "pl": "101 19 45 34 97 2 15 11 92 20 30 42 34 51 82 27 0 38 51 35 21 0 40 0 40 72",
        "sv": "130 12 17 56 101 28 36 34 48 10 28 51 35 85 61 13 0 72 59 76 20 18 4 1 6 0",
    },
    GREEK: {"el": "112 6 14 21 94 3 40 14 92 35 29 29 85 4 97 33 37 77 78 52 8 9 1 30"},
    CYRILLIC: {
        "ru": "78 19 46 18 33 85 11 16 77 77 33 43 33 62 105 25 42 54 63 29 1 9 4 15 9 3 7 19 22 "
        "2 8 22"
    },
}


@cache
def get_alphabet_costs(script: str) -> dict[str, float]:
    """Return the alphabets of `script` with their prior costs in nats, the full one first."""
    if script != LATIN:
        return {script: 0.0}
    rare_omissions = [
        omission
        for size in range(1, 5)
        for omission in map("".join, combinations("jkuvw", size))
        if "uv" not in omission and omission not in _COMMON_OMISSIONS
    ]
    probabilities = _COMMON_OMISSIONS | dict.fromkeys(
        rare_omissions, _RARE_OMISSIONS_PROBABILITY / len(rare_omissions)
    )
    return {
        "".join(letter for letter in LATIN if letter not in omission): -math.log(probability)
        for omission, probability in probabilities.items()
    }


def get_prior_cost(alphabet: str) -> float:
    """Return the prior cost of a listed `alphabet` in nats, and 0 for any other."""
    return sum(get_alphabet_costs(script).get(alphabet, 0.0) for script in SCRIPTS)


def list_alphabets(script: str, used_codes: Iterable[str | None]) -> dict[str, float]:
    """Return the items of `get_alphabet_costs` that have every used letter of `script`."""
    used_letters = set(script).intersection(used_codes)
    costs = get_alphabet_costs(script)
    return {alphabet: cost for alphabet, cost in costs.items() if used_letters <= set(alphabet)}


def restrict_to_alphabet(letters: str, alphabet: str) -> str:
    """Return `letters` with each one outside `alphabet` replaced, or else left out."""
    options = (letter + REPLACEMENTS.get(letter, "") for letter in letters)
    return "".join(next((item for item in option if item in alphabet), "") for option in options)


def merge_frequencies(
    frequencies: NDArray[np.floating], script: str, alphabet: str
) -> NDArray[np.float32]:
    """Return smoothed log frequencies of shape (language_count, len(alphabet)).

    `frequencies` is in per mille, with shape (language_count, len(script)).
    """
    merged = np.full((len(frequencies), len(alphabet)), _FREQUENCY_FLOOR)
    for index, letter in enumerate(script):
        if replacement := restrict_to_alphabet(letter, alphabet):
            merged[:, alphabet.index(replacement)] += frequencies[:, index]
    return np.asarray(np.log(merged / merged.sum(axis=1, keepdims=True)), np.float32)


@cache
def get_reference_log_frequencies(script: str, alphabet: str) -> NDArray[np.float32]:
    """Return `merge_frequencies` for the reference languages of `script`."""
    rows = [row.split() for row in REFERENCE_FREQUENCIES[script].values()]
    return merge_frequencies(np.array(rows, np.float64), script, alphabet)


@cache
def build_affine_tables(size: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return each affine key as (multiplier, shift), and its cipher index for each plain index.

    The shapes are (key_count, 2) and (key_count, size).
    """
    multipliers = [number for number in range(1, size) if math.gcd(number, size) == 1]
    keys = np.array([(multiplier, shift) for multiplier in multipliers for shift in range(size)])
    return keys, (keys[:, :1] * np.arange(size) + keys[:, 1:]) % size
