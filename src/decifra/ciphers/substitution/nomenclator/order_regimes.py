"""The ways in which a key maker may have filled a range of codes.

Key makers wrote values down in order: an alphabet, the rows ba be bi bo bu, the words of a
dictionary. A regime is such a list, with the number of positions by which it advances for each
code. A range without order is a list of one position, which still limits the kind of its values.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.nomenclator.code_layout import ROW_VOWELS
from decifra.models.units.inventory import Category
from decifra.models.units.unit_model import UnitModel

GAPS = np.array([1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 15, 21, 30, 45])  # A gap counts as the nearest.
DICTIONARY_SIZE = 192  # the positions of an alphabetical list


@dataclass(frozen=True)
class RegimeConfig:
    """The tuning constants of the lists."""

    dictionary_rates: tuple[float, ...] = (0.4, 1.0, 2.5)
    """The entries that a key of the profile is expected to have for each code of a dictionary."""
    short_list_steps: tuple[float, ...] = (2.0, 4.5)
    """The positions for each code of a list of only the most common words."""
    dictionary_dispersion: float = 1.5
    """The variance of a dictionary's advance, over its mean."""
    position_spreads: tuple[float, float] = (0.8, 4.8)
    loose_fraction: float = 0.2
    """An entry is off its position by the first spread, or with this probability by the second."""
    start_probability: float = 0.75
    start_fraction: float = 1 / 30
    """With that probability an ordered range starts within about this fraction of its list."""
    min_optional_letter_frequency: float = 0.003
    """An alphabet has k and w only if they are this frequent."""
    min_row_size: int = 3
    min_step_probability: float = 0.001


CONFIG = RegimeConfig()

_ROW_SIZE = len(ROW_VOWELS)
_TRANSFORM_SIZE = 1024
_GAP_PER_IRREGULAR_STEP = 25


class Order(IntEnum):
    """How much a regime says about a value."""

    NONE = 0
    SECTION = 1  # only its kind
    LIST = 2


class Regime(NamedTuple):
    """A list, and the way through it."""

    list_name: str
    weight: float  # the prior weight of starting a range in it
    switch_factor: float  # on the probability of leaving it before the end of its list
    steps: Mapping[int, float]  # the probability of each advance for one code
    order: Order = Order.LIST
    starts_at_top: bool = True
    jump: tuple[float, int] = (0.0, 1)
    """With (p, n), each code has the probability p of going to any n-th position instead."""
    is_irregular: bool = False  # whether it advances for each code that occurs, whatever the gap


_STAY = {0: 1.0}
_SECTION_REGIMES = [
    Regime("any", 3.0, 0.25, _STAY, Order.NONE),
    Regime("letters", 1.5, 1, _STAY, Order.SECTION),
    Regime("nulls", 0.3, 8, _STAY, Order.SECTION),
    Regime("syllables", 0.5, 1, _STAY, Order.SECTION),
    Regime("subwords", 0.7, 1, _STAY, Order.SECTION),
    Regime("words", 1.0, 1, _STAY, Order.SECTION),
]
_ALPHABET_REGIMES = [
    regime
    for name, weight in (("alphabet", 0.7), ("reversed alphabet", 0.3))
    for regime in (
        Regime(name, weight, 0.3, {0: 0.05, 1: 0.87, 2: 0.08}),
        Regime(name, weight, 0.3, {0: 0.66, 1: 0.32, 2: 0.02}),  # homophones side by side
        Regime(
            name, 0.6 * weight, 0.3, {0: 0.15, 1: 0.6, 2: 0.18, 3: 0.05, 4: 0.02}, is_irregular=True
        ),
    )
] + [Regime("alphabet", 0.3, 1, _STAY, starts_at_top=False, jump=(0.4, 1))]
_ROW_STEPS = {0: 0.01, 1: 0.94, 2: 0.01, 1 + _ROW_SIZE: 0.04}
_COLUMN_STEPS = {_ROW_SIZE: 0.8, 2 * _ROW_SIZE: 0.15, 3 * _ROW_SIZE: 0.05}
_TABLE_REGIMES = [
    Regime("table", 1.5, 1, _ROW_STEPS, jump=(0.02, _ROW_SIZE)),
    Regime("table", 0.5, 1, {1: 1.0}, starts_at_top=False, jump=(0.2, _ROW_SIZE)),
    Regime("table", 0.15, 1, _COLUMN_STEPS, starts_at_top=False),
    Regime("reversed table", 0.25, 1, _ROW_STEPS, starts_at_top=False, jump=(0.12, _ROW_SIZE)),
    Regime("closing table", 0.3, 1, _ROW_STEPS, starts_at_top=False, jump=(0.05, _ROW_SIZE)),
]
# Each dictionary holds the entries from this category on.
_DICTIONARIES = {
    "one-part": Category.LETTER,
    "without letters": Category.OPEN_SYLLABLE,
    "without table": Category.REVERSED_SYLLABLE,
}
_BLOCKS = "blocks"  # one-part, in no order within each initial letter


class Transitions(NamedTuple):
    """The regimes as the kernel reads them. A state is a regime and a position in its list."""

    state_offsets: NDArray[np.intp]  # [regime]: its first state; and the end
    position_offsets: NDArray[np.intp]  # [regime]: the first position of its list
    switch_factors: NDArray[np.float32]  # [regime]
    step_offsets: NDArray[np.intp]  # [gap, regime]: where its steps start; and the end
    steps: NDArray[np.intp]
    step_probabilities: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class RegimeTables:
    """Values that are alike in every list share a class. The first classes are the units."""

    classes: NDArray[np.intp]  # [value]
    memberships: NDArray[np.float32]  # [class, position of any list]: how well it fits there
    transitions: Transitions
    start_weights: NDArray[np.float32]  # [state]
    orders: NDArray[np.uint8]  # [state]: its regime's `Order`
    dictionary_steps: NDArray[np.float64]  # [regime]: a dictionary's mean advance, or infinity

    @cached_property
    def max_memberships(self) -> NDArray[np.float32]:
        """[position]: the membership of the class that fits it best."""
        return np.asarray(self.memberships.max(axis=0))


@lru_cache(maxsize=4)
def build_regime_tables(model: UnitModel) -> RegimeTables:
    """Return the tables for every value of the inventory, in keys of the profile of `model`."""
    categories = model.inventory.entry_categories
    weights = {
        name: model.code_counts[: len(categories)] * _select_entries(model, first_category)
        for name, first_category in _DICTIONARIES.items()
    }
    bins = {name: _compute_bins(counts) for name, counts in weights.items()}
    classes, class_weights = _assign_classes(model, bins["without table"])
    lists = {
        name: _sum_by_class(model, classes, class_weights, values, positions, size)
        for name, values, positions, size in _iter_lists(model, bins)
    }
    initials = np.zeros(DICTIONARY_SIZE, np.intp)
    initials[bins["one-part"]] = model.inventory.letter_codes[: len(categories), 0]
    initials = np.maximum.accumulate(initials)
    is_same_block = np.float32(1) * (initials[:, None] == initials)
    lists[_BLOCKS] = lists["one-part"] @ (is_same_block / is_same_block.sum(axis=1, keepdims=True))
    for name in _DICTIONARIES:
        lists[name] = lists[name] @ _build_blur_matrix()

    regimes = [*_SECTION_REGIMES, *_ALPHABET_REGIMES, *_TABLE_REGIMES]
    regimes = [regime for regime in regimes if lists[regime.list_name].size]
    dictionary_steps = [math.inf] * len(regimes)
    for name, counts in (*weights.items(), (_BLOCKS, weights["one-part"])):
        usual_step = DICTIONARY_SIZE / max(counts.sum(), 10)
        steps = [
            rate * usual_step for rate in CONFIG.dictionary_rates[: -1 if name == _BLOCKS else None]
        ]
        if name == "without table":
            steps += [step for step in CONFIG.short_list_steps if step > 1.5 * steps[-1]]
        dictionary_steps += steps
        regimes += [Regime(name, 0.25, 0.3, _compute_dictionary_steps(step)) for step in steps]
    sizes = [lists[regime.list_name].shape[1] for regime in regimes]
    list_sizes = [matrix.shape[1] for matrix in lists.values()]
    list_offsets = dict(zip(lists, np.cumsum([0, *list_sizes]), strict=False))
    return RegimeTables(
        classes,
        np.hstack(list(lists.values()), dtype=np.float32),
        Transitions(
            np.cumsum([0, *sizes]),
            np.array([list_offsets[regime.list_name] for regime in regimes], np.intp),
            np.array([regime.switch_factor for regime in regimes], np.float32),
            *_tabulate_steps(regimes, sizes),
        ),
        np.concatenate(
            [*map(_compute_start_weights, regimes, sizes, strict=True)], dtype=np.float32
        ),
        np.repeat([regime.order for regime in regimes], sizes).astype(np.uint8),
        np.array(dictionary_steps),
    )


def _select_entries(model: UnitModel, first_category: Category) -> NDArray[np.bool]:
    """Return whether each entry is of `first_category` or a later one, or a word such as "to"."""
    return np.asarray(
        (model.inventory.entry_categories >= first_category) | model.inventory.is_word
    )


def _compute_bins(code_counts: NDArray[np.float64]) -> NDArray[np.intp]:
    """Return each entry's position in a dictionary in which it has `code_counts` codes."""
    quantiles = (code_counts.cumsum() - code_counts / 2) / (code_counts.sum() + 1e-9)
    return np.asarray(DICTIONARY_SIZE * quantiles, np.intp)


def _assign_classes(
    model: UnitModel, bins: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Return each value's class, and its fraction of the codes of that class."""
    classes, pooled = model.units.astype(np.intp), np.flatnonzero(model.is_pooled)
    categories = model.inventory.categories[pooled]
    is_in_table = categories <= Category.REVERSED_SYLLABLE
    keys = np.where(is_in_table, -1 - pooled, 2 * bins[pooled] + (categories >= Category.FRAGMENT))
    classes[pooled] = len(model) + np.unique(keys, return_inverse=True)[1]
    counts = model.code_counts + 1e-9
    return classes, counts / np.bincount(classes, counts)[classes]


def _sum_by_class(
    model: UnitModel,
    classes: NDArray[np.intp],
    class_weights: NDArray[np.float64],
    values: NDArray[np.intp],
    positions: NDArray[np.intp],
    size: int,
) -> NDArray[np.float32]:
    """Return the memberships of a list of `size` that has `values` at `positions`.

    The unknown word stands for every pooled entry, in proportion to its expected codes.
    """
    class_count, unknown = max(len(model), int(classes.max()) + 1), model.inventory.unknown_value
    sums = np.bincount(
        classes[values] * size + positions, class_weights[values], class_count * size
    )
    memberships = sums.reshape(class_count, size).astype(np.float32)
    pooled_counts = np.zeros(len(classes))
    pooled_counts[:unknown] = model.is_pooled * model.code_counts[:unknown]
    pooled_counts /= pooled_counts.sum() + 1e-9
    memberships[classes[unknown]] = np.bincount(positions, pooled_counts[values], size)
    return memberships


def _iter_lists(
    model: UnitModel, bins: Mapping[str, NDArray[np.intp]]
) -> Iterator[tuple[str, NDArray[np.intp], NDArray[np.intp], int]]:
    """Yield each list's name, its values, their positions, and its size."""
    inventory, categories = model.inventory, model.inventory.categories
    is_blank, is_entry = categories > Category.UNKNOWN, categories < Category.UNKNOWN
    sections = {
        "any": is_blank | is_entry,
        "letters": is_blank | (categories == Category.LETTER),
        "nulls": is_blank,
        "syllables": categories == Category.OPEN_SYLLABLE,
        "subwords": is_entry & (categories > Category.LETTER),
        "words": _select_entries(model, Category.FRAGMENT),
    }
    for name, is_member in sections.items():
        yield name, np.flatnonzero(is_member), np.zeros(is_member.sum(), np.intp), 1
    min_frequency = CONFIG.min_optional_letter_frequency
    letters = [
        letter
        for letter in inventory.lexicon.alphabet.letters
        if letter not in "kw" or model.entry_frequencies[inventory.indices[letter]] > min_frequency
    ]
    table = _list_cells(model, Category.OPEN_SYLLABLE)
    for name, texts in {
        "alphabet": letters,
        "reversed alphabet": letters[::-1],
        "table": table,
        "reversed table": table[::-1],
        "closing table": _list_cells(model, Category.REVERSED_SYLLABLE),
    }.items():
        values = np.array([inventory.indices.get(text, -1) for text in texts], np.intp)
        yield name, values[values >= 0], np.flatnonzero(values >= 0), len(texts)
    for name, first_category in _DICTIONARIES.items():
        entries = np.flatnonzero(_select_entries(model, first_category))
        yield name, entries, bins[name][entries], DICTIONARY_SIZE


def _list_cells(model: UnitModel, category: Category) -> list[str]:
    """Return the syllables of a table of `category`, row by row."""
    inventory, is_open = model.inventory, category == Category.OPEN_SYLLABLE
    texts = [inventory.texts[entry] for entry in np.flatnonzero(inventory.categories == category)]
    rows = Counter(text[:-1] if is_open else text[1:] for text in texts)
    vowels = Counter(text[-1] if is_open else text[0] for text in texts)
    columns = ROW_VOWELS if "a" in vowels else sorted(dict(vowels.most_common(_ROW_SIZE)))
    return [
        row + vowel if is_open else vowel + row
        for row in sorted(rows)
        if rows[row] >= CONFIG.min_row_size
        for vowel in columns
    ]


@lru_cache(maxsize=1)
def _build_blur_matrix() -> NDArray[np.float32]:
    """Return the probability of standing at each position of a dictionary, by [own, actual]."""
    distances = np.subtract.outer(np.arange(DICTIONARY_SIZE), np.arange(DICTIONARY_SIZE))
    blur = np.zeros(distances.shape, np.float32)
    fractions = 1 - CONFIG.loose_fraction, CONFIG.loose_fraction
    for fraction, spread in zip(fractions, CONFIG.position_spreads, strict=True):
        densities = np.exp(-((distances / spread) ** 2) / 2)
        densities *= densities > 1e-6
        blur += fraction * densities / densities.sum(axis=1, keepdims=True)
    return blur


def _compute_dictionary_steps(mean: float) -> dict[int, float]:
    """Return a negative binomial distribution with this `mean`."""
    probability = 1 / CONFIG.dictionary_dispersion
    shape, steps = mean * probability / (1 - probability), np.arange(int(3 * mean) + 12)
    masses = probability**shape * np.cumprod((steps + shape) / (steps + 1) * (1 - probability))
    return dict(enumerate([probability**shape, *masses.tolist()]))


def _compute_start_weights(regime: Regime, size: int) -> NDArray[np.float64]:
    near_top = np.exp(-np.arange(size) / (size * CONFIG.start_fraction))
    fraction = CONFIG.start_probability * regime.starts_at_top
    return np.asarray(
        regime.weight * ((1 - fraction) / size + fraction * near_top / near_top.sum())
    )


def _tabulate_steps(
    regimes: list[Regime], sizes: list[int]
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float32]]:
    """Return the last three fields of `Transitions`. A gap of n codes is n steps in a row."""
    width = max(sizes)
    advances = np.arange(1 - width, width)
    table = np.zeros((len(GAPS), len(regimes), len(advances)))
    for index, (regime, size) in enumerate(zip(regimes, sizes, strict=True)):
        counts = (1 + GAPS // _GAP_PER_IRREGULAR_STEP if regime.is_irregular else GAPS)[:, None]
        single = np.bincount(list(regime.steps), list(regime.steps.values()))
        summed = np.fft.irfft(np.fft.rfft(single / single.sum(), _TRANSFORM_SIZE) ** counts)
        jump_probability, period = regime.jump
        unbroken = (1 - jump_probability) ** counts
        table[:, index, width - 1 :] = unbroken * summed[:, :width]
        table[:, index] += (1 - unbroken) * period / size * ((advances - counts) % period == 0)
        table[:, index] *= abs(advances) < size
    is_kept = table > CONFIG.min_step_probability
    ends = is_kept.sum(axis=2).cumsum().reshape(len(GAPS), -1)
    offsets = np.column_stack([np.append(0, ends[:-1, -1]), ends])
    return offsets, advances[np.nonzero(is_kept)[2]], table[is_kept].astype(np.float32)
