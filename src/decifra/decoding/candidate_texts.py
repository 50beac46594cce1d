"""The segmentations of a document on which keys are tried, and samples of long ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from decifra.decoding.code_lattice import CodeLattice, build_lattice
from decifra.decoding.key_index import KeyIndex
from decifra.documents import Ciphertext, Document, Separator, Token
from decifra.documents.letter_case import list_case_variants
from decifra.documents.segmentation import list_segmentations
from decifra.keys import Key

SAMPLE_CODE_COUNT = 900  # The codes on which a key is judged.
EXCERPT_CODE_COUNT = 180  # The codes on which languages and word-boundary costs are compared.
_WINDOW_COUNT = 3  # A sample is taken from the start, the middle and the end.

_MIN_ORDERED_CODE_COUNT = 5  # Fewer codes could be in their order of occurrence by accident.
_GROUP_TEST_TOKEN_COUNT = 500
_MIN_GROUP_LENGTH = 4  # Characters of a token that may be a group of several codes.


@dataclass(frozen=True, eq=False)
class CandidateText:
    """A document as whole codes, or with `is_stream` as symbols that each key segments."""

    ciphertext: Ciphertext  # Its tokens are the units of the lattices.
    is_stream: bool
    key_index: KeyIndex

    @property
    def units_per_code(self) -> int:
        """The approximate number of units in a code."""
        return 2 if self.is_stream and self.key_index.max_code_length > 1 else 1

    @cached_property
    def sample_lattice(self) -> CodeLattice:
        """The lattice of about `SAMPLE_CODE_COUNT` codes."""
        return self.build_lattice(self._sample)

    @cached_property
    def excerpt_lattice(self) -> CodeLattice:
        """The lattice of about `EXCERPT_CODE_COUNT` codes of the sample."""
        unit_count = EXCERPT_CODE_COUNT * self.units_per_code
        return self.build_lattice(_sample_units(self._sample, unit_count))

    def build_lattice(self, units: Sequence[Token]) -> CodeLattice:
        """Return the lattice of `units`, which are tokens of this text."""
        return build_lattice(
            units,
            self.key_index.id_by_code,
            self.key_index.max_code_length,
            is_stream=self.is_stream,
            has_mark_notation=self.ciphertext.document.is_decode,
            null_symbols=self.key_index.null_symbols if self.is_stream else frozenset(),
        )

    @cached_property
    def _sample(self) -> list[Token]:
        return _sample_units(self.ciphertext.tokens, SAMPLE_CODE_COUNT * self.units_per_code)


def list_candidate_texts(
    document: Document, key_index: KeyIndex, boundary: str | None = None
) -> list[CandidateText]:
    """Return the segmentations of `document` to try with the keys, or only that of `boundary`."""
    has_one_key = len(key_index.keys) == 1
    candidates = list_segmentations([document], boundary, infer_widths=has_one_key)
    ciphertexts = [ciphertext for (ciphertext,) in candidates.initial]
    if boundary is not None:
        variants = list_case_variants(ciphertexts[0], key_index.id_by_code)
        return [CandidateText(variant, False, key_index) for variant in variants]
    if has_one_key and (source := _find_source_segmentation(ciphertexts, key_index.keys[0])):
        return [CandidateText(source, False, key_index)]
    delimited = [ciphertext for (ciphertext,) in candidates.delimited]
    sources = [(ciphertext, False) for ciphertext in delimited]
    if candidates.has_undelimited or any(_has_code_groups(text, key_index) for text in delimited):
        sources += [(ciphertext, True) for (ciphertext,) in candidates.symbol_candidates]
    return [
        CandidateText(variant, is_stream, key_index)
        for ciphertext, is_stream in sources
        for variant in list_case_variants(ciphertext, key_index.id_by_code)
    ]


def select_windows(total_count: int, sample_count: int) -> NDArray[np.int64]:
    """Return [window, 2] starts and ends that cover `sample_count` of `total_count` units."""
    if total_count <= sample_count:
        return np.array([[0, total_count]], np.int64)
    window_length = sample_count // _WINDOW_COUNT
    stride = (total_count - window_length) // (_WINDOW_COUNT - 1)
    starts = np.arange(_WINDOW_COUNT, dtype=np.int64) * stride
    return np.column_stack([starts, starts + window_length])


def _sample_units(units: Sequence[Token], sample_count: int) -> list[Token]:
    """Return all `units`, or about `sample_count` of them with a break before each window."""
    if len(units) <= sample_count:
        return list(units)
    sample: list[Token] = []
    for start, end in select_windows(len(units), sample_count).tolist():
        sample += [units[start]._replace(separator=Separator.BREAK), *units[start + 1 : end]]
    return sample


def _find_source_segmentation(ciphertexts: list[Ciphertext], key: Key) -> Ciphertext | None:
    """Return the segmentation from which `key` was derived, without alternative readings.

    Such a key, as `solve` saves it, lists the text's codes in the order of their first occurrence.
    """
    key_codes = list(key.values)
    for ciphertext in ciphertexts:
        tokens = ciphertext.tokens
        codes = list(dict.fromkeys(token.code for token in tokens if not token.is_illegible))
        if len(codes) >= _MIN_ORDERED_CODE_COUNT and codes == key_codes[: len(codes)]:
            first_readings = [
                token._replace(alternatives=()) if token.alternatives else token for token in tokens
            ]
            return replace(ciphertext, tokens=first_readings)
    return None


def _has_code_groups(ciphertext: Ciphertext, key_index: KeyIndex) -> bool:
    """Return whether the spaces may separate words or groups of five, and not codes.

    That is so if over a third of the tokens are long and are no key's code.
    """
    codes = [token.code for token in ciphertext.tokens[:_GROUP_TEST_TOKEN_COUNT]]
    group_count = sum(
        len(code) >= _MIN_GROUP_LENGTH and code not in key_index.id_by_code for code in codes
    )
    return ciphertext.boundary.kind in ("space", "gap") and 3 * group_count > len(codes)
