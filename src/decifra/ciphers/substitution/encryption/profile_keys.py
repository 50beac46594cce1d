"""Generating a nomenclator of one of `PROFILES`, and dividing a text into its entries."""

import sys
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from random import Random

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.encryption.code_layouts import assign_codes
from decifra.ciphers.substitution.encryption.nomenclator import (
    DIGIT_LAYOUTS,
    NULL_CODE_COUNT,
    Codebook,
    HomophoneScheme,
    KeyFeatures,
    PlaintextUnit,
    add_polyphones,
    allocate_homophones,
    insert_nulls,
)
from decifra.errors import DecifraError
from decifra.keys import NULL, SPACE
from decifra.models.model import LanguageModel
from decifra.models.units.inventory import Category, Inventory, load_inventory
from decifra.models.units.lexicon import Lexicon
from decifra.models.units.profiles import PROFILES, KeyProfile
from decifra.models.units.simulation import SimulationSettings, simulate_tokens

_DEFAULT_SPACE_CODE_COUNT = 2
_ENTRY_HOMOPHONE_PROBABILITY = 0.1  # That a syllable or word has two codes, with "uneven".


def generate_profile_key(
    words: Sequence[str],
    model: LanguageModel,
    homophones: HomophoneScheme,
    features: KeyFeatures,
    rng: Random,
    *,
    has_gaps: bool = False,
    is_unspaced: bool = False,
) -> tuple[Codebook, list[list[PlaintextUnit]]]:
    """Return a key of `features.profile`, and the units that start in each of `words`.

    `words` are in the alphabet of `model`. The units are in that of its `Lexicon`. With `has_gaps`
    no unit spans two words, and with `is_unspaced` all codes have one width.
    """
    profile, layout = PROFILES.get(features.profile or ""), features.layout or "random"
    if profile is None:
        raise DecifraError(f"unknown profile {features.profile!r}: use {', '.join(PROFILES)}")
    if is_unspaced and layout not in DIGIT_LAYOUTS:
        raise DecifraError(
            f"unspaced needs a layout of digits ({', '.join(DIGIT_LAYOUTS)}), got {layout!r}"
        )
    inventory = load_inventory(Lexicon.from_model(model))
    is_present = _draw_entries(inventory, profile, rng)
    space_probability = 1.0 if features.space_signs else profile.space_probability
    separates_words = has_gaps or space_probability > 0
    word_values = _divide_words(words, inventory, is_present, features.names, separates_words, rng)

    # A value that is no entry of the key is a name.
    categories = {value: Category.WORD for values in word_values for value in values}
    for entry in np.flatnonzero(is_present).tolist():
        categories[inventory.texts[entry]] = Category(inventory.categories[entry])
    homophone_probability = _ENTRY_HOMOPHONE_PROBABILITY * (homophones == "uneven")
    code_counts = {value: 1 + (rng.random() < homophone_probability) for value in categories}
    frequencies = _compute_letter_frequencies(model, inventory.lexicon)
    code_counts |= allocate_homophones(frequencies, homophones)
    if features.nulls:
        categories[NULL], code_counts[NULL] = Category.NULL, NULL_CODE_COUNT
    if space_probability:
        categories[SPACE] = Category.SPACE
        code_counts[SPACE] = features.space_signs or _DEFAULT_SPACE_CODE_COUNT
    key = assign_codes(code_counts, categories, layout, rng, is_unspaced)
    ranked_letters = sorted(frequencies, key=frequencies.__getitem__, reverse=True)
    add_polyphones(key, ranked_letters, features.polyphones, rng)

    word_units = []
    for values in word_values:
        values += [SPACE] * (rng.random() < space_probability)
        units = [PlaintextUnit(value, value) for value in values]
        word_units.append(insert_nulls(units, features.nulls, rng))
    return key, [units for units in word_units if units]


def _draw_entries(inventory: Inventory, profile: KeyProfile, rng: Random) -> NDArray[np.bool]:
    """Return whether the key has each entry. A syllable table has or lacks whole rows."""
    draws = np.array([rng.random() for _ in inventory.texts])
    if profile.table_fraction:
        row_draws: defaultdict[str, float] = defaultdict(rng.random)
        for entry in np.flatnonzero(inventory.categories == Category.OPEN_SYLLABLE).tolist():
            draws[entry] = row_draws[inventory.texts[entry][:-1]]
    return np.asarray(draws < profile.compute_presence(inventory))


def _divide_words(
    words: Sequence[str],
    inventory: Inventory,
    is_present: NDArray[np.bool],
    name_probability: float,
    separates_words: bool,
    rng: Random,
) -> list[list[str]]:
    """Return the values of the tokens that start in each of `words`."""
    separator = SPACE * (1 + separates_words)  # A simulated token can span only a single space.
    text = inventory.lexicon.reduce_text(separator.join(words))
    settings = SimulationSettings(
        tokens_per_key=sys.maxsize, null_probability=0.0, name_probability=float(name_probability)
    )
    codes, presence = inventory.lexicon.alphabet.encode(text), is_present.astype(np.float64)
    _, offsets = simulate_tokens(
        inventory, codes, presence, settings, len(text), rng.getrandbits(60)
    )
    word_ends = list(accumulate(len(word) + len(separator) for word in words))
    word_values: list[list[str]] = [[] for _ in words]
    starts = offsets.tolist()
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        word_values[bisect(word_ends, start)].append(text[start:end].replace(SPACE, ""))
    return word_values


def _compute_letter_frequencies(model: LanguageModel, lexicon: Lexicon) -> dict[str, float]:
    """Return the frequency of each letter of the reduced alphabet."""
    frequencies = dict.fromkeys(lexicon.alphabet.letters, 0.0)
    letters = lexicon.reduce_text(model.alphabet.letters)
    for letter, frequency in zip(letters, model.letter_frequencies[1:].tolist(), strict=True):
        frequencies[letter] += frequency
    return frequencies
