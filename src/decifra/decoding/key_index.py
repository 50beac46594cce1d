"""One key or an archive of keys as arrays, with their values as a language model scores them.

Keys, codes and spellings are numbered: a key ID indexes `KeyIndex.keys`, a code ID indexes
`KeyIndex.codes`, and a value ID indexes `KeyIndex.spellings`. An option is one pair of a code ID
and a value ID in one key.
"""

import re
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import chain
from math import log
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.decoding.normalization import (
    merge_letter_variants,
    normalize_code,
    normalize_value,
    strip_marks,
)
from decifra.documents import is_sign_name
from decifra.keys import DELETE, DOUBLE, NULL, SPACE, UNKNOWN, Entry, Key
from decifra.models.boundary_costs import NO_SPACES, BoundaryCosts
from decifra.models.word_boundary_beam import BeamScorerTables, ValueKind, create_scorer_tables
from decifra.text.alphabet import OUT_OF_ALPHABET
lazy from decifra.models.model import LanguageModel


class ValueRole(IntEnum):
    """How the language model scores a value. The first three are also value IDs."""

    UNKNOWN = 0
    NULL = 1
    NAME = 2  # A name, abbreviation, number or punctuation mark: a word that is not spelled out.
    TEXT = 3  # The role of this value ID and of all higher ones.


DOUBLE_ID, SPACE_ID = 3, 4  # Higher value IDs are spellings of one or more letters.
MIN_WORD_LENGTH = 4  # A value with this many letters is usually a whole word.

_MAX_CODE_LENGTH = 8  # Written symbols, where nothing separates the codes.
_MIN_SIGN_NAME_LENGTH = 4  # A shorter run of letters in a key is a code of several symbols.
_MAX_SPELLING_LENGTH = 15  # Letters. A longer value is scored only as a name.
_MAX_CATEGORY_LENGTH = 3  # Spellings of this many letters or more form one category.
_LETTER_CODE_WEIGHT = 10  # Letters make up most of a text, so they set the typical code length.
_MIN_POLYPHONE_FRACTION = 0.2  # Of a key's letter entries, those whose code has another letter.

# Costs in nats.
_ROLE_COSTS = (-log(0.03), -log(0.08), -log(0.02), -log(0.9))  # Indexed by `ValueRole`.
_DOUBLING_COST = 0.7
_UNMODELED_SPACE_COST = 1.7  # Of a word space, under a model that has none.
_OUT_OF_ALPHABET_COST = 10.0  # Of a value with a letter that the model lacks.

# A note such as "4 digits starting with 2". The groups are the length and the prefix.
_CODE_SERIES = re.compile(r"\b([2-5]) digits,? (?:start|beginn?)ing with (?:prefix |a )?([0-9]+)\b")
_MAX_SERIES_COUNT = 4  # In one key. Each adds up to 10,000 codes.


class OptionTable(NamedTuple):
    """The options of all keys, sorted by key ID, then code ID, then value ID."""

    key_offsets: NDArray[np.int32]  # [key + 1]: each key's first option, and the end
    code_ids: NDArray[np.int32]  # [option]
    value_ids: NDArray[np.int32]  # [option]
    costs: NDArray[np.float32]  # [option]: nats, of the role and of the choice of homophone
    typical_code_lengths: NDArray[np.int32]  # [key]: in written symbols
    has_marked_codes: NDArray[np.bool]  # [key]: whether marks distinguish its codes


class _EncodedSpellings(NamedTuple):
    """The spellings in the codes of one alphabet."""

    letter_masks: NDArray[np.int64]  # [value, letter]: a bit for each code that it may be
    is_out_of_alphabet: NDArray[np.bool]  # [value]


class KeyIndex:
    """`keys` with one numbering of their codes and one of their spellings.

    The values in `names` are scored only as names, and never by their letters.
    """

    def __init__(self, keys: Sequence[Key], names: frozenset[str] = frozenset()) -> None:
        self.keys, self.names = keys, names
        self._id_by_spelling = {
            UNKNOWN: int(ValueRole.UNKNOWN),
            NULL: int(ValueRole.NULL),
            "<NAME>": int(ValueRole.NAME),
            DOUBLE: DOUBLE_ID,
            SPACE: SPACE_ID,
        }
        self._ids_by_value: dict[str, tuple[int, ...]] = {
            UNKNOWN: (int(ValueRole.UNKNOWN),),
            DELETE: (int(ValueRole.NULL),),
            NULL: (int(ValueRole.NULL), SPACE_ID),  # Many scribes put their nulls between words.
            **dict.fromkeys(names, (int(ValueRole.NAME),)),
        }
        self._encoded_spellings: dict[tuple[str, bool], _EncodedSpellings] = {}

        entries_by_key = [[*key.entries, *_list_described_entries(key)] for key in keys]
        entry_codes = list(map(itemgetter(0), chain(*entries_by_key)))
        entry_values = list(map(itemgetter(1), chain(*entries_by_key)))
        self.codes = list(dict.fromkeys(entry_codes))
        self.id_by_code = {code: code_id for code_id, code in enumerate(self.codes)}
        row_by_value = {value: row for row, value in enumerate(dict.fromkeys(entry_values))}
        # A value has one or two IDs. A single ID is repeated, and duplicate options are dropped.
        value_id_pairs = np.array([(self.get_value_ids(value) * 2)[:2] for value in row_by_value])
        self.spellings = list(self._id_by_spelling)
        self.options = self._build_options(
            np.repeat(np.arange(len(keys)), list(map(len, entries_by_key)))[:, None],
            np.fromiter(map(self.id_by_code.__getitem__, entry_codes), np.intp)[:, None],
            value_id_pairs[np.fromiter(map(row_by_value.__getitem__, entry_values), np.intp)],
        )
        for code in self.codes:
            self.id_by_code.setdefault(normalize_code(code), self.id_by_code[code])

    def get_value_ids(self, value: str) -> tuple[int, ...]:
        """Return the IDs as which a `value` of the keys is scored: its spelling, a name or both."""
        if value not in self._ids_by_value:
            spelling, value_ids = normalize_value(value), []
            if 0 < len(spelling) <= _MAX_SPELLING_LENGTH:
                next_id = len(self._id_by_spelling)
                value_ids.append(self._id_by_spelling.setdefault(spelling, next_id))
            is_word = len(spelling) >= MIN_WORD_LENGTH and value != DOUBLE
            if not value_ids or is_word or "." in value:
                value_ids.append(int(ValueRole.NAME))
            self._ids_by_value[value] = tuple(value_ids)
        return self._ids_by_value[value]

    def get_key_value_ids(self, key_id: int) -> NDArray[np.int32]:
        """Return the value ID of each option of one key."""
        start, end = self.options.key_offsets[key_id : key_id + 2]
        return self.options.value_ids[start:end]

    def count_homophones(self, key_id: int) -> Counter[int]:
        """Return the number of codes that one key has for each value ID."""
        return Counter(self.get_key_value_ids(key_id).tolist())

    @cached_property
    def null_symbols(self) -> frozenset[str]:
        """The nulls of one symbol that no other code has, and that may so stand inside a code.

        An index of several keys has none, because its lattice is shared by all of them.
        """
        nulls = {code for code in self.keys[0].nulls if len(code) == 1} if self.keys else set()
        if len(self.keys) > 1 or not nulls:
            return frozenset()
        return frozenset(nulls.difference(*(code for code in self.codes if len(code) > 1)))

    @cached_property
    def max_code_length(self) -> int:
        """An upper bound on the written symbols of a code that is sought in a stream."""
        return min(_MAX_CODE_LENGTH, max(map(len, self.codes)))

    @cached_property
    def is_polyphonic(self) -> NDArray[np.bool]:
        """For each key, whether many of its codes stand for more than one letter."""
        options, key_count = self.options, len(self.keys)
        is_letter = self.value_categories[options.value_ids] == SPACE_ID + 1
        key_ids = np.repeat(np.arange(key_count), np.diff(options.key_offsets))[is_letter]
        packed_codes = key_ids * len(self.codes) + options.code_ids[is_letter]
        repeats_code = np.diff(packed_codes, prepend=-1) == 0
        letter_counts = np.bincount(key_ids, minlength=key_count)
        polyphone_counts = np.bincount(key_ids, repeats_code, key_count)
        return polyphone_counts > _MIN_POLYPHONE_FRACTION * letter_counts

    @cached_property
    def value_categories(self) -> NDArray[np.intp]:
        """For each value ID, `SPACE_ID` plus its number of letters up to three.

        A value without letters is its own category, except that the word space counts as a null.
        """
        categories = np.array(
            [SPACE_ID + min(len(spelling), _MAX_CATEGORY_LENGTH) for spelling in self.spellings]
        )
        categories[:SPACE_ID] = range(SPACE_ID)
        categories[SPACE_ID] = ValueRole.NULL
        return categories

    def create_scorer(
        self, model: LanguageModel, nodes: NDArray[np.int64], boundary_costs: BoundaryCosts
    ) -> BeamScorerTables:
        """Return the tables that score the value IDs with `nodes`, an automaton of `model`.

        `boundary_costs` must be `NO_SPACES` exactly if the automaton has no word space.
        """
        has_spaces = boundary_costs != NO_SPACES
        cache_key = model.alphabet.letters, has_spaces
        if cache_key not in self._encoded_spellings:
            self._encoded_spellings[cache_key] = self._encode_spellings(model, has_spaces)
        letter_masks, is_out_of_alphabet = self._encoded_spellings[cache_key]
        kinds = np.where(is_out_of_alphabet, ValueKind.UNKNOWN, ValueKind.LETTERS).astype(np.uint8)
        kinds[ValueRole.UNKNOWN] = ValueKind.UNKNOWN
        kinds[ValueRole.NAME] = ValueKind.WORD if has_spaces else ValueKind.UNKNOWN
        kinds[DOUBLE_ID] = ValueKind.DOUBLING
        token_costs = is_out_of_alphabet * _OUT_OF_ALPHABET_COST
        token_costs[DOUBLE_ID] = _DOUBLING_COST
        token_costs[SPACE_ID] = 0 if has_spaces else _UNMODELED_SPACE_COST
        return create_scorer_tables(nodes, kinds, letter_masks, boundary_costs, token_costs)

    def _build_options(
        self,
        entry_key_ids: NDArray[np.intp],
        entry_code_ids: NDArray[np.intp],
        entry_value_ids: NDArray[np.intp],
    ) -> OptionTable:
        """Return the distinct options among arrays that broadcast to [entry, 2]."""
        key_count, value_count = len(self.keys), len(self.spellings)
        shape = key_count, len(self.codes), value_count
        packed = np.ravel_multi_index((entry_key_ids, entry_code_ids, entry_value_ids), shape)
        packed = np.sort(packed, axis=None)
        distinct = packed[np.diff(packed, prepend=-1) > 0]
        key_ids, code_ids, value_ids = np.unravel_index(distinct, shape)

        _, group_ids, homophone_counts = np.unique(
            key_ids * value_count + value_ids, return_inverse=True, return_counts=True
        )
        role_costs = np.take(_ROLE_COSTS, np.minimum(value_ids, ValueRole.TEXT))
        costs = np.log(homophone_counts[group_ids]) + role_costs

        bare_codes = list(map(strip_marks, self.codes))
        code_lengths = np.minimum(
            [1 if is_sign_name(code, _MIN_SIGN_NAME_LENGTH) else len(code) for code in bare_codes],
            _MAX_CODE_LENGTH,
        )
        is_letter = np.array([len(text) == 1 and text != SPACE for text in self.spellings])
        weights = np.where(
            is_letter[value_ids], _LETTER_CODE_WEIGHT, value_ids != ValueRole.UNKNOWN
        )
        bin_count = _MAX_CODE_LENGTH + 1
        length_histograms = np.bincount(
            key_ids * bin_count + code_lengths[code_ids], weights, key_count * bin_count
        ).reshape(key_count, bin_count)
        is_marked = np.array(list(map(str.__ne__, bare_codes, self.codes, strict=True)))
        return OptionTable(
            key_offsets=np.searchsorted(key_ids, np.arange(key_count + 1)).astype(np.int32),
            code_ids=code_ids.astype(np.int32),
            value_ids=value_ids.astype(np.int32),
            costs=costs.astype(np.float32),
            typical_code_lengths=length_histograms.argmax(axis=1).clip(1).astype(np.int32),
            has_marked_codes=np.bincount(key_ids, is_marked[code_ids]) > 0,
        )

    def _encode_spellings(self, model: LanguageModel, has_spaces: bool) -> _EncodedSpellings:
        """Return each spelling's letters as sets of the codes of `model`: u is u, ü or v."""
        alphabet = model.alphabet
        texts = [text if has_spaces else text.replace(" ", "") for text in self.spellings]
        texts[:SPACE_ID] = [""] * SPACE_ID
        lengths = np.fromiter(map(len, texts), np.intp, len(texts))
        variant_masks = np.zeros(OUT_OF_ALPHABET + 1, np.int64)
        for code, letter in enumerate(alphabet.characters):
            base_code = alphabet.encode(merge_letter_variants(letter))[0]
            variant_masks[code if base_code == OUT_OF_ALPHABET else base_code] |= 1 << code
        # A zero ends each row, and the beam search reads column `MIN_WORD_LENGTH - 1` of any row.
        masks = np.zeros((len(texts), max(MIN_WORD_LENGTH, int(lengths.max())) + 1), np.int64)
        is_letter = np.arange(masks.shape[1]) < lengths[:, None]
        masks[is_letter] = variant_masks[alphabet.encode("".join(texts))]
        return _EncodedSpellings(masks, np.count_nonzero(masks, axis=1) < lengths)


def _list_described_entries(key: Key) -> list[Entry]:
    """Return an `UNKNOWN` entry for each code that a note of `key` describes and `key` lacks."""
    series = list(dict.fromkeys(_CODE_SERIES.findall(" ".join(key.notes))))[:_MAX_SERIES_COUNT]
    listed_codes = set(map(itemgetter(0), key.entries)) if series else set()
    return [
        entry
        for code_length, prefix in series
        for entry in _list_series_entries(int(code_length), prefix)
        if entry.code not in listed_codes
    ]


@lru_cache(maxsize=32)
def _list_series_entries(code_length: int, prefix: str) -> list[Entry]:
    """Return an `UNKNOWN` entry for each code of `code_length` digits that extends `prefix`."""
    suffix_length = code_length - len(prefix)
    code_count = 10**suffix_length if suffix_length > 0 else 0
    return [Entry(f"{prefix}{number:0{suffix_length}}", UNKNOWN) for number in range(code_count)]
