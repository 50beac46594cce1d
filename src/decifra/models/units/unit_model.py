"""A trigram model over the few hundred most used values of a key profile.

The oldest unit of a trigram is reduced to one of 32 context classes, mostly its last letter, which
keeps a table within the processor's cache. The tables hold pointwise mutual information, so that
a search can adapt the units' own frequencies to the key at hand.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from decifra.kernels.simd import LANE_COUNT
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.units.inventory import (
    Category,
    Inventory,
    load_inventory,
    load_sampled_text,
)
from decifra.models.units.lexicon import Lexicon, NamedArrays
from decifra.models.units.profiles import KeyProfile
from decifra.models.units.simulation import (
    NULL_TOKEN,
    SPACE_TOKEN,
    SimulationSettings,
    simulate_tokens,
)

CONTEXT_COUNT = LANE_COUNT
WORD_CONTEXT, _NULL_CONTEXT, _BREAK_CONTEXT = range(CONTEXT_COUNT - 3, CONTEXT_COUNT)
NEUTRAL_COST = 10 * COST_PER_NAT  # the byte that stands for a probability ratio of 1
RATIO_BY_COST = np.exp((NEUTRAL_COST - np.arange(256)) / COST_PER_NAT).astype(np.float32)

_SIMULATED_TOKEN_COUNT = 2_000_000
_LETTER_CODE_COUNT = 2.3  # the mean number of codes for a letter
_SPECIAL_CODE_COUNTS = (4, 0.3, 1e-3)  # for the null, the space and the break
_TABLE_PREFERENCE = 8  # A rare syllable of a full table is a unit before a word this much commoner.
_POOLED_FRAGMENT_WEIGHT = 0.5  # Pooled entries that are no words are rare in real keys.
_NULL_PRESENCE, _SPACE_PRESENCE = 0.5, 0.9
_BACKOFF_TYPE_WEIGHT, _BACKOFF_MASS = 2, 5  # of Witten-Bell smoothing
_ERROR_RATE = 0.03  # of tokens that are independent of their context


@dataclass(frozen=True, eq=False)
class UnitModel:
    """Units are sorted by context class. The last is the break, and so is any padding."""

    inventory: Inventory
    profile: KeyProfile
    values: NDArray[np.int32]  # [unit]
    units: NDArray[np.int32]  # [value]: its own unit, or else that of the unknown word
    contexts: NDArray[np.uint8]  # [unit]: its context class
    frequencies: NDArray[np.float64]  # [unit]: its fraction of the tokens, over all keys
    presence: NDArray[np.float64]  # [value]: the probability that a key has it
    code_counts: NDArray[np.float64]  # [value]: the expected number of its codes in a key
    entry_frequencies: NDArray[np.float64]  # [entry]: its fraction of the tokens, if a key has it
    bigram_ratios: NDArray[np.float32]  # [unit, next unit]: P(next | unit) / P(next)
    trigram_costs: NDArray[np.uint8]  # [context class, unit, next unit]; see `quantize_ratios`
    initials: NDArray[np.uint8]  # [unit]: the class of its first letter
    class_trigram_ratios: NDArray[np.float16]
    """[unit, context class before it, initial class after it]: P(all three) / their marginals."""

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def categories(self) -> NDArray[np.uint8]:
        """[unit]: its `Category`."""
        return self.inventory.categories[self.values]

    @cached_property
    def is_pooled(self) -> NDArray[np.bool]:
        """[entry]: whether it counts as the unknown word, for lack of a unit of its own."""
        size = len(self.inventory)
        return np.asarray(self.units[:size] == self.units[size])

    @cached_property
    def unit_rows(self) -> NDArray[np.uint8]:
        """`trigram_costs`, and then the same with the last two axes exchanged, flattened."""
        return np.stack([self.trigram_costs, self.trigram_costs.transpose(0, 2, 1)]).ravel()

    @cached_property
    def context_rows(self) -> NDArray[np.uint8]:
        """`trigram_costs` as [unit, next unit, context class], flattened."""
        return self.trigram_costs.transpose(1, 2, 0).ravel()


def quantize_ratios(ratios: NDArray[np.floating]) -> NDArray[np.uint8]:
    """Return NEUTRAL_COST less COST_PER_NAT times the log of each ratio, in one byte."""
    costs = np.log(ratios, dtype=np.float32)
    costs *= -COST_PER_NAT
    costs += NEUTRAL_COST + 0.5
    return costs.clip(0, 255, out=costs).astype(np.uint8)


@lru_cache(maxsize=4)
def load_unit_model(lexicon: Lexicon, profile: KeyProfile) -> UnitModel:
    """Return the model of `profile` in the language of `lexicon`, through the disk cache."""
    inventory = load_inventory(lexicon)
    build_arrays = partial(_count_units, inventory, profile)
    arrays = lexicon.load_arrays(f"units-{profile.name}", __file__, build_arrays)
    return UnitModel(inventory, profile, **arrays)


def _count_units(inventory: Inventory, profile: KeyProfile) -> NamedArrays:
    """Return the array fields of a `UnitModel`, counted from simulated ciphers."""
    presence = profile.compute_presence(inventory)
    settings = SimulationSettings(space_probability=profile.space_probability)
    text = load_sampled_text(inventory.lexicon)
    tokens, _ = simulate_tokens(inventory, text, presence, settings, _SIMULATED_TOKEN_COUNT)
    size, categories = len(inventory), inventory.entry_categories
    entry_counts = np.bincount(tokens[tokens >= 0], minlength=size)[:size]

    is_letter = categories == Category.LETTER
    is_in_table = profile.table_fraction * (categories == Category.OPEN_SYLLABLE)
    scores = np.where(is_letter, np.inf, entry_counts * (1 + _TABLE_PREFERENCE * is_in_table))
    entry_unit_count = profile.unit_count - 1 - len(_SPECIAL_CODE_COUNTS)
    selected = np.sort(np.argsort(-scores, kind="stable")[:entry_unit_count])

    code_counts = presence * np.where(is_letter, _LETTER_CODE_COUNT, 1)
    pooled = code_counts * np.where(categories < Category.SHORT_WORD, _POOLED_FRAGMENT_WEIGHT, 1)
    pooled[selected] = 0

    values = np.concatenate([selected, np.arange(size, len(inventory.categories))])
    values = np.pad(values, (0, -len(values) % LANE_COUNT), "edge")
    contexts = _assign_contexts(inventory, values)
    unit_order = np.argsort(contexts, kind="stable")
    values, contexts = values[unit_order], contexts[unit_order]
    initials = _assign_initials(inventory, values)
    units = np.full(len(inventory.categories), -1, np.int32)
    units[values] = np.arange(len(values))
    units[units < 0] = units[inventory.unknown_value]

    token_units = np.append(units[: size + 1], [0, 0])
    token_units[[NULL_TOKEN, SPACE_TOKEN]] = units[[inventory.null_value, inventory.space_value]]
    special_presence = [1, _NULL_PRESENCE, _SPACE_PRESENCE * bool(profile.space_probability), 0]
    return {
        "values": values.astype(np.int32),
        "units": units,
        "contexts": contexts,
        "presence": np.append(presence, special_presence),
        "code_counts": np.concatenate([code_counts, [pooled.sum() + 1e-3], _SPECIAL_CODE_COUNTS]),
        "entry_frequencies": (entry_counts + 0.5) / len(tokens) / np.maximum(presence, 1e-4),
        "initials": initials,
        **_estimate_ngrams(token_units[tokens], contexts, initials),
    }


def _assign_contexts(inventory: Inventory, values: NDArray[np.intp]) -> NDArray[np.uint8]:
    """Return the last letter of each of `values` as a class; whole words share one class."""
    codes, categories = inventory.letter_codes[values], inventory.categories[values]
    last_codes = codes[np.arange(len(values)), np.count_nonzero(codes, axis=1) - 1].astype(np.intp)
    is_word = np.append(inventory.is_word, True).take(values, mode="clip")
    conditions = [
        categories == Category.BREAK,
        categories == Category.NULL,
        is_word & (categories >= Category.SHORT_WORD),
    ]
    choices = [_BREAK_CONTEXT, _NULL_CONTEXT, WORD_CONTEXT]
    return np.select(conditions, choices, (last_codes - 1) % WORD_CONTEXT).astype(np.uint8)


def _assign_initials(inventory: Inventory, values: NDArray[np.intp]) -> NDArray[np.uint8]:
    """Return the first letter of each of `values` as a class, or its category if it has none."""
    letter_class_count = CONTEXT_COUNT - (len(Category) - Category.UNKNOWN)
    special = inventory.categories[values].astype(np.intp) - Category.UNKNOWN
    letters = (inventory.letter_codes[values, 0].astype(np.intp) - 1) % letter_class_count
    return np.where(special < 0, letters, letter_class_count + special).astype(np.uint8)


def compute_class_weights(
    classes: NDArray[np.uint8], frequencies: NDArray[np.floating]
) -> NDArray[np.float32]:
    """Return the probability of each unit in each of its `classes`, by [unit, class]."""
    weights = np.eye(CONTEXT_COUNT)[classes] * frequencies[:, None]
    return np.asarray(weights / (weights.sum(axis=0) + 1e-12), np.float32)


def _estimate_ngrams(
    units: NDArray[np.integer], contexts: NDArray[np.uint8], initials: NDArray[np.uint8]
) -> NamedArrays:
    """Return the smoothed n-gram fields of a `UnitModel` for the sequence `units`."""
    size = len(contexts)
    keys = (contexts[units[:-2]].astype(np.intp) * size + units[1:-1]) * size + units[2:]
    flat_counts = np.bincount(keys, minlength=CONTEXT_COUNT * size**2)
    trigram_counts = flat_counts.astype(np.float32).reshape(CONTEXT_COUNT, size, size)
    bigram_counts = trigram_counts.sum(axis=0)
    frequencies = (bigram_counts.sum(axis=0) + 1) / (bigram_counts.sum() + size)
    bigram_probabilities = _interpolate_counts(bigram_counts, frequencies)
    bigram_ratios = bigram_probabilities / frequencies
    trigram_ratios = _interpolate_counts(trigram_counts, bigram_probabilities)
    trigram_ratios /= frequencies
    for ratios in (bigram_ratios, trigram_ratios):
        ratios *= 1 - _ERROR_RATE
        ratios += _ERROR_RATE
        ratios[..., -1] = ratios[..., -1, :] = 1
    joint_ratios = trigram_ratios @ compute_class_weights(initials, frequencies)
    joint_ratios *= (compute_class_weights(contexts, frequencies).T @ bigram_ratios)[:, :, None]
    return {
        "class_trigram_ratios": joint_ratios.transpose(1, 0, 2).clip(1e-4, 6e4).astype(np.float16),
        "frequencies": frequencies.astype(np.float64),
        "bigram_ratios": bigram_ratios,
        "trigram_costs": quantize_ratios(trigram_ratios),
    }


def _interpolate_counts(
    counts: NDArray[np.float32], lower_probabilities: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Return the probabilities along the last axis of `counts`, by Witten-Bell smoothing."""
    type_counts = (counts > 0).sum(axis=-1, keepdims=True, dtype=np.float32)
    weights = _BACKOFF_TYPE_WEIGHT * type_counts + _BACKOFF_MASS
    probabilities = weights * lower_probabilities
    probabilities += counts
    probabilities /= counts.sum(axis=-1, keepdims=True) + weights
    return np.asarray(probabilities)
