"""Assigning codes to the values of a nomenclator, in the layouts that historical keys have."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain
from math import ceil
from random import Random

from decifra.ciphers.substitution.encryption.nomenclator import Codebook, KeyLayout
from decifra.models.units.inventory import Category

type _Assignment = tuple[str, str]  # A value and one of its codes.

_FIRST_NUMBER_RANGE = (1, 30)
_MAX_SECTION_GAP = 20  # The unused numbers between two sections.
_MAX_RANGE_FACTOR = 1.5  # Random numbers are drawn from up to this multiple of their count.
_COLUMN_COUNT = 10
_REPEATED_ALPHABET_PROBABILITY = 0.5  # Otherwise a letter's homophones are consecutive.
_MARKS = "+:'~=*!"
_SIGNS = "".join(map(chr, range(0x25A0, 0x2600)))  # The Unicode block Geometric Shapes.
# The first category of each section: letters, open syllables, fragments, words, and nulls.
_SECTION_STARTS = (
    Category.LETTER,
    Category.OPEN_SYLLABLE,
    Category.REVERSED_SYLLABLE,
    Category.SHORT_WORD,
    Category.NULL,
)


def assign_codes(
    code_counts: Mapping[str, int],
    categories: Mapping[str, Category],
    layout: KeyLayout,
    rng: Random,
    has_fixed_width: bool = False,
) -> Codebook:
    """Give each value its number of distinct codes. `has_fixed_width` pads numbers with zeros."""
    counts = Counter(dict(sorted(code_counts.items())))
    assignments: list[_Assignment] = []
    marked_values: dict[str, tuple[str, str]] = {}
    if layout == "syllabic":
        assignments = _assign_syllabic_codes(categories, rng)
    elif layout == "signs":
        values = [value for value in counts.elements() if categories[value] == Category.LETTER]
        assignments = list(zip(values, rng.sample(_SIGNS, len(_SIGNS)), strict=False))
    elif layout == "marks":
        marked_values = _select_marked_values(categories)
    counts -= Counter([*(value for value, _ in assignments), *marked_values])
    numbered = _assign_numbers(_list_sections(counts, categories, layout, rng), layout, rng)
    width = len(str(max((number for _, number in numbered), default=0))) * has_fixed_width
    assignments += [(value, str(number).zfill(width)) for value, number in numbered]
    key: Codebook = {value: [] for value in code_counts}
    for value, code in assignments:
        key[value].append(code)
    for value, (base, mark) in marked_values.items():
        key[value].append(key[base][0] + mark)
    return key


def _list_sections(
    counts: Counter[str], categories: Mapping[str, Category], layout: KeyLayout, rng: Random
) -> list[list[str]]:
    """Return the values of each range of numbers in order, each once for each of its codes."""
    if layout in ("random", "signs"):
        return [rng.sample(list(counts.elements()), counts.total())]
    starts = (Category.LETTER, Category.NULL) if layout == "one-part" else _SECTION_STARTS
    sections: list[list[str]] = [[] for _ in starts]
    for value in counts.elements():
        sections[sum(start <= categories[value] for start in starts) - 1].append(value)
    if layout == "sections":
        return [rng.sample(section, len(section)) for section in sections]
    if layout != "one-part" and rng.random() < _REPEATED_ALPHABET_PROBABILITY:
        homophones = [(index, x) for x in dict.fromkeys(sections[0]) for index in range(counts[x])]
        sections[0] = [letter for _, letter in sorted(homophones)]
    return sections


def _assign_numbers(
    sections: list[list[str]], layout: KeyLayout, rng: Random
) -> list[tuple[str, int]]:
    """Return each value of `sections` with its number. The sections' ranges do not overlap."""
    numbered: list[tuple[str, int]] = []
    first_number = rng.randint(*_FIRST_NUMBER_RANGE)
    for section in filter(None, sections):
        size = len(section)
        offsets = list(range(size))
        if layout == "columns":
            first_number = ceil(first_number / _COLUMN_COUNT) * _COLUMN_COUNT
            row_count = ceil(size / _COLUMN_COUNT)
            offsets = [index % row_count * _COLUMN_COUNT + index // row_count for index in offsets]
        elif layout in ("random", "signs"):
            offsets = rng.sample(range(round(size * rng.uniform(1, _MAX_RANGE_FACTOR))), size)
        numbered += zip(section, (first_number + offset for offset in offsets), strict=True)
        first_number += max(offsets) + 1 + rng.randint(0, _MAX_SECTION_GAP)
    return numbered


def _filter_values(categories: Mapping[str, Category], category: Category) -> list[str]:
    return [value for value in categories if categories[value] == category]


def _assign_syllabic_codes(categories: Mapping[str, Category], rng: Random) -> list[_Assignment]:
    """Return a code for each open syllable that has its vowel, after another row's consonant."""
    syllables = _filter_values(categories, Category.OPEN_SYLLABLE)
    onsets = sorted({syllable[:-1] for syllable in syllables})
    rng.shuffle(onsets)
    replacements = dict(zip(onsets, onsets[1:] + onsets[:1], strict=True))
    return [(syllable, replacements[syllable[:-1]] + syllable[-1]) for syllable in syllables]


def _select_marked_values(categories: Mapping[str, Category]) -> dict[str, tuple[str, str]]:
    """Return the open syllable and the mark for each value that adds one letter to a syllable.

    A mark stands for one letter at one index: the last, as in "bas", or the second, as in "bra".
    """

    def list_insertions(
        category: Category, index: int
    ) -> Iterable[tuple[str, str, tuple[int, str]]]:
        for value in _filter_values(categories, category):
            base = value[:index] + value[index:][1:]
            if categories.get(base) == Category.OPEN_SYLLABLE:
                yield value, base, (index, value[index])

    insertions = list(
        chain(
            list_insertions(Category.CLOSED_SYLLABLE, -1),
            list_insertions(Category.CLUSTER_SYLLABLE, 1),
        )
    )
    ranked = Counter(insertion for _, _, insertion in insertions).most_common()
    marks = {insertion: mark for (insertion, _), mark in zip(ranked, _MARKS, strict=False)}
    return {
        value: (base, marks[insertion])
        for value, base, insertion in insertions
        if insertion in marks
    }
