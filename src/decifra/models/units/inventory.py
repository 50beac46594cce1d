"""The entries that a nomenclator in some language may have, in alphabetical order."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from decifra.models.counts import WordCounts
from decifra.models.unit_tables import VOWELS
from decifra.models.units.lexicon import Lexicon, NamedArrays, sample_text

MAX_ENTRY_LENGTH = 16


class Category(IntEnum):
    """A kind of value. Key makers include the entries of one kind together."""

    LETTER = 0
    OPEN_SYLLABLE = 1  # ba, be, bi
    REVERSED_SYLLABLE = 2  # ab, eb, ib
    DOUBLE_LETTER = 3
    CLUSTER_SYLLABLE = 4  # bra, bre, bri
    CLOSED_SYLLABLE = 5  # bas, ben, bor
    FRAGMENT = 6  # any other frequent group of up to four letters
    SHORT_WORD = 7
    WORD = 8  # or the stem of several words
    UNKNOWN = 9
    NULL = 10
    SPACE = 11
    BREAK = 12  # unread text, or the end of a run of cipher


_CATEGORY_SIZES = {
    Category.OPEN_SYLLABLE: 110,
    Category.REVERSED_SYLLABLE: 70,
    Category.DOUBLE_LETTER: 12,
    Category.CLUSTER_SYLLABLE: 90,
    Category.CLOSED_SYLLABLE: 250,
    Category.FRAGMENT: 400,
    Category.SHORT_WORD: 150,
    Category.WORD: 6000,
}
_SOURCE_WORD_COUNT = 15_000  # the most frequent words, from which fragments and stems are counted
_SOURCE_FRAGMENT_COUNT = 4000
_MAX_FRAGMENT_LENGTH = 4
_MAX_SHORT_WORD_LENGTH = 5
_MAX_ENDING_LENGTH = 3
_MAX_CONTINUATION_FRACTION = 0.75  # a stem has no one next letter that is more frequent than this
_STEM_WEIGHT = 0.5  # of a stem's count against a whole word's
_MIN_WHOLE_WORD_FRACTION = 0.4
_CLUSTER_SECOND_LETTERS = "rlhzyρλрл"
_CLOSING_LETTERS = "snrlmσνρснрлм"


@dataclass(frozen=True, eq=False)
class Inventory:
    """The entries, indexed alphabetically. The values of a key are numbered in this order:
    the entries, the unknown word, the null, the space and the break.
    """

    lexicon: Lexicon
    texts: list[str]  # [entry], in the reduced alphabet
    spellings: list[str]  # [entry]: its usual spelling, with v and j, and a word's accents
    categories: NDArray[np.uint8]  # [value]
    ranks: NDArray[np.int32]  # [entry]: by frequency within its category, from 0
    is_word: NDArray[np.bool]  # [entry]: whether it is mostly a whole word

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def unknown_value(self) -> int:
        return len(self.texts)

    @property
    def null_value(self) -> int:
        return self.unknown_value + 1

    @property
    def space_value(self) -> int:
        return self.null_value + 1

    @property
    def break_value(self) -> int:
        return self.null_value + 2

    @cached_property
    def entry_categories(self) -> NDArray[np.uint8]:
        return self.categories[: len(self)]

    @cached_property
    def indices(self) -> dict[str, int]:
        """The index of each of `texts`."""
        return {text: entry for entry, text in enumerate(self.texts)}

    @cached_property
    def letter_codes(self) -> NDArray[np.uint8]:
        """[value, position]: the codes of its letters in the reduced alphabet, ended by 0."""
        return self.encode_texts(self.texts + [""] * (len(self.categories) - len(self)))

    def encode_texts(self, texts: list[str]) -> NDArray[np.uint8]:
        """Return rows like those of `letter_codes` for `texts` of at most MAX_ENTRY_LENGTH."""
        width = MAX_ENTRY_LENGTH + 1
        padded = "".join(text.ljust(width) for text in texts)
        return self.lexicon.alphabet.encode(padded).reshape(-1, width).copy()

    @cached_property
    def trie(self) -> NDArray[np.int32]:
        """[node, code]: the child, or 0. Column 0 holds the node's entry, or -1."""
        codes, size = self.letter_codes[: len(self)], len(self.lexicon.alphabet)
        nodes, edges, node_count = np.zeros(len(codes), np.int64), [], 1
        for column in codes.T:
            is_active = column > 0
            keys, inverse = np.unique(
                nodes[is_active] * size + column[is_active], return_inverse=True
            )
            nodes[is_active] = node_count + inverse
            edges.append(keys)
            node_count += len(keys)
        trie = np.zeros((node_count, size), np.int32)
        trie.flat[np.concatenate(edges)] = np.arange(1, node_count)
        trie[:, 0] = -1
        trie[nodes, 0] = np.arange(len(codes))
        return trie


@lru_cache(maxsize=24)
def load_inventory(lexicon: Lexicon) -> Inventory:
    """Return the inventory of `lexicon`, through the disk cache."""
    arrays = lexicon.load_arrays("inventory", __file__, lambda: _build_inventory(lexicon))
    special = [*Category][Category.UNKNOWN :]
    return Inventory(
        lexicon,
        arrays["texts"].tolist(),
        arrays["spellings"].tolist(),
        np.append(arrays["categories"], special).astype(np.uint8),
        arrays["ranks"],
        arrays["is_word"],
    )


@lru_cache(maxsize=2)
def load_sampled_text(lexicon: Lexicon) -> NDArray[np.uint8]:
    """Return the letter codes of a few million characters sampled from the word pairs."""

    def build_arrays() -> NamedArrays:
        return {"codes": lexicon.alphabet.encode(sample_text(_count_words(lexicon)[0]))}

    return lexicon.load_arrays("sample", __file__, build_arrays)["codes"]


@lru_cache(maxsize=1)
def _count_words(lexicon: Lexicon) -> tuple[WordCounts, list[str]]:
    return lexicon.count_words()


def _build_inventory(lexicon: Lexicon) -> NamedArrays:
    words, spellings = _count_words(lexicon)
    word_counts = dict(zip(words.words[:_SOURCE_WORD_COUNT], words.counts.tolist(), strict=False))
    fragment_counts: defaultdict[str, float] = defaultdict(float)
    stem_counts: defaultdict[str, float] = defaultdict(float)
    stem_spellings: dict[str, str] = {}
    for (word, count), spelling in zip(word_counts.items(), spellings, strict=False):
        for length in range(2, _MAX_FRAGMENT_LENGTH + 1):
            for start in range(len(word) - length + 1):
                fragment_counts[word[start : start + length]] += count
        for length in range(max(_MAX_FRAGMENT_LENGTH, len(word) - _MAX_ENDING_LENGTH), len(word)):
            stem_counts[word[:length]] += count
            stem_spellings.setdefault(word[:length], spelling[:length])

    letters = lexicon.alphabet.letters
    entries = {letter: (Category.LETTER, rank) for rank, letter in enumerate(letters)}
    sizes: Counter[Category] = Counter()
    for text, category in _list_entries(word_counts, fragment_counts, stem_counts, letters):
        is_new = text not in entries and 1 < len(text) <= MAX_ENTRY_LENGTH
        if is_new and sizes[category] < _CATEGORY_SIZES[category]:
            entries[text] = category, sizes[category]
            sizes[category] += 1

    texts = sorted(entries)
    word_spellings = stem_spellings | dict(zip(word_counts, spellings, strict=False))

    def is_word(text: str) -> bool:
        count = word_counts.get(text, 0)
        total = max(fragment_counts.get(text, 0), stem_counts.get(text, 0) + count)
        return len(text) > 1 and count > _MIN_WHOLE_WORD_FRACTION * total

    def get_spelling(text: str) -> str:
        category = entries[text][0]
        if category >= Category.SHORT_WORD:
            return word_spellings[text]
        # The row ua ue ui of a table stands for the consonant v. The row ia ie io keeps its i,
        # which is a vowel in "audience" and a period spelling of j elsewhere.
        return "v" + text[1:] if category == Category.OPEN_SYLLABLE and text[0] == "u" else text

    return {
        "texts": np.array(texts),
        "spellings": np.array([*map(get_spelling, texts)]),
        "categories": np.array([entries[text][0] for text in texts], np.uint8),
        "ranks": np.array([entries[text][1] for text in texts], np.int32),
        "is_word": np.array([*map(is_word, texts)]),
    }


def _list_entries(
    word_counts: dict[str, float],
    fragment_counts: dict[str, float],
    stem_counts: dict[str, float],
    letters: str,
) -> Iterator[tuple[str, Category]]:
    """Yield candidates, the most frequent of a category first. A text keeps its first category."""
    fragments = _rank_texts(fragment_counts)[:_SOURCE_FRAGMENT_COUNT]
    shaped = [(text, _classify_fragment(text)) for text in fragments]
    yield from ((text, shape) for text, shape in shaped if shape <= Category.DOUBLE_LETTER)
    for word in list(word_counts)[: _CATEGORY_SIZES[Category.SHORT_WORD]]:
        if len(word) <= _MAX_SHORT_WORD_LENGTH:
            yield word, Category.SHORT_WORD
    yield from ((text, shape) for text, shape in shaped if shape < Category.FRAGMENT)
    yield from ((text, Category.FRAGMENT) for text in fragments)
    counts = dict(word_counts)
    for stem, count in stem_counts.items():
        longer = (stem_counts.get(stem + x, 0) + word_counts.get(stem + x, 0) for x in letters)
        if stem not in counts and max(longer) < _MAX_CONTINUATION_FRACTION * count:
            counts[stem] = _STEM_WEIGHT * count
    yield from ((text, Category.WORD) for text in _rank_texts(counts))


def _rank_texts(counts: dict[str, float]) -> list[str]:
    return sorted(counts, key=counts.__getitem__, reverse=True)


def _classify_fragment(text: str) -> Category:
    """Return the category of a group of letters. "qu" is one consonant, as are u and i before a
    vowel."""
    shape = "".join("V" if letter in VOWELS else "C" for letter in text.replace("qu", "q"))
    is_consonantal = shape == "VV" and text[0] in "ui" and text != "ii"
    if is_consonantal or (shape == "CV" and (text[0] != "q" or text[1] == "u")):
        return Category.OPEN_SYLLABLE
    if text == text[0] * 2:
        return Category.DOUBLE_LETTER
    if shape == "VC" and len(text) == len(shape):
        return Category.REVERSED_SYLLABLE
    if shape == "CCV" and (text[1] in _CLUSTER_SECOND_LETTERS or text.startswith(("s", "gn"))):
        return Category.CLUSTER_SYLLABLE
    if shape == "CVC" and text[-1] in _CLOSING_LETTERS:
        return Category.CLOSED_SYLLABLE
    return Category.FRAGMENT
