"""A rule that gives a code's length from its first symbols, with its prior and its description."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from decifra.documents.segmentation.streams.encoded_stream import (
    ILLEGIBLE_ID,
    MARKED_ID,
    RARE_ID,
    SYMBOL_ID_COUNT,
    ByteArray,
    EncodedStream,
)

_EXCEPTION_COST = 9.0  # nats, to state two digits and a length
_SIGN_COST = 2.0  # nats, for each sign that starts a longer code
_LENGTH_PSEUDOCOUNT = 0.3  # of the Dirichlet prior over the digits' lengths
_LENGTH_PRIOR_WEIGHT = 2.0  # real keys mix lengths less freely than that prior expects
_ORDINALS = ("first", "second", "third", "fourth")


class LengthRule(NamedTuple):
    """A code's length by its first symbol, with exceptions by its first two."""

    lengths: tuple[int, ...]  # shape (SYMBOL_ID_COUNT,)
    exceptions: tuple[tuple[int, int, int], ...] = ()  # first symbol ID, second symbol ID, length

    @classmethod
    def from_width(cls, stream: EncodedStream, width: int) -> Self:
        """Return the rule with codes of `width` symbols, among which signs stand alone."""
        wide_ids = (*stream.digit_ids, ILLEGIBLE_ID, MARKED_ID)
        symbol_ids = range(SYMBOL_ID_COUNT)
        return cls(tuple(width if symbol_id in wide_ids else 1 for symbol_id in symbol_ids))

    def with_length(self, symbol_id: int, length: int) -> LengthRule:
        """Return a copy in which every code that starts with `symbol_id` has `length`."""
        lengths = (*self.lengths[:symbol_id], length, *self.lengths[symbol_id + 1 :])
        return LengthRule(lengths, tuple(item for item in self.exceptions if item[0] != symbol_id))

    def with_exception(self, first_id: int, second_id: int, length: int) -> LengthRule:
        """Return a copy in which a code that starts with `first_id`, `second_id` has `length`."""
        exceptions = [item for item in self.exceptions if item[:2] != (first_id, second_id)]
        if length != self.lengths[first_id]:
            exceptions.append((first_id, second_id, length))
        return LengthRule(self.lengths, tuple(sorted(exceptions)))

    def build_table(self) -> ByteArray:
        """Return the lengths by the first two symbol IDs.

        The shape is (SYMBOL_ID_COUNT, SYMBOL_ID_COUNT + 1). The last column ignores exceptions.
        """
        lengths = np.frombuffer(bytes(self.lengths), np.uint8)
        table = lengths.repeat(SYMBOL_ID_COUNT + 1).reshape(SYMBOL_ID_COUNT, -1)
        for first_id, second_id, length in self.exceptions:
            table[first_id, second_id] = length
        return table

    def compute_prior_cost(self, stream: EncodedStream) -> float:
        """Return the nats to state the rule, up to a constant. Shared lengths lower the cost."""
        lengths = [self.lengths[symbol_id] for symbol_id in stream.digit_ids]
        log_prior = sum(
            math.lgamma(lengths.count(length) + _LENGTH_PSEUDOCOUNT)
            - math.lgamma(_LENGTH_PSEUDOCOUNT)
            for length in set(lengths)
        )
        sign_count = sum(self.lengths[symbol_id] > 1 for symbol_id in _list_sign_ids(stream))
        return (
            _EXCEPTION_COST * len(self.exceptions)
            + _SIGN_COST * sign_count
            - _LENGTH_PRIOR_WEIGHT * log_prior
        )

    def format_description(
        self, stream: EncodedStream, initial_ids: set[int], error_count: int, has_suffixes: bool
    ) -> str:
        """Return the rule in words, as docs/analysing.md lists them.

        `initial_ids` are the symbol IDs that start a code in the text, `error_count` is the number
        of short codes, and `has_suffixes` tells whether suffix digits were joined to pairs.
        """
        prefixes_by_length: dict[int, list[str]] = {}
        for symbol_id in stream.digit_ids:
            if symbol_id in initial_ids:
                prefixes = prefixes_by_length.setdefault(self.lengths[symbol_id], [])
                prefixes.append(stream.characters[symbol_id])
        usual_length = max(
            prefixes_by_length,
            key=lambda length: (length > 1, len(prefixes_by_length[length]), -length),
            default=1,
        )
        prefixes_by_length.pop(usual_length, None)
        for prefix, length in self._iter_special_prefixes(stream, initial_ids):
            prefixes_by_length.setdefault(length, []).append(prefix)
        is_numeric = all(stream.characters[symbol_id].isdigit() for symbol_id in stream.digit_ids)
        noun = "digit" if is_numeric else "symbol"
        clauses = [
            f"codes of {usual_length} {noun}s" if usual_length > 1 else f"each {noun} is a code"
        ]
        for length, prefixes in sorted(prefixes_by_length.items()):
            ending = "s" if len(prefixes) == 1 else ""
            verb = f"stand{ending} alone" if length == 1 else f"open{ending} a code of {length}"
            clauses.append(f"{_format_list(prefixes)} {verb}")
        if nulls := [stream.characters[null_id] for null_id in sorted(stream.null_ids)]:
            verb = "is a null" if len(nulls) == 1 else "are nulls"
            clauses.append(f"{_format_list(nulls)} {verb}, also inside a code")
        if has_suffixes:
            clauses.append(f"a code of 3 may come before a {noun} that stands alone")
        if stream.mark_offset is not None and self.lengths[MARKED_ID] != usual_length:
            ordinal, length = _ORDINALS[stream.mark_offset], self.lengths[MARKED_ID]
            clauses.append(f"a code with a mark on its {ordinal} {noun} has {length}")
        if error_count:
            codes = "codes" if error_count > 1 else "code"
            clauses.append(f"{error_count} short {codes} where a {noun} is lost or added")
        return "; ".join(clauses)

    def _iter_special_prefixes(
        self, stream: EncodedStream, initial_ids: set[int]
    ) -> Iterator[tuple[str, int]]:
        """Yield the name and code length of each sign that starts a code, and of each exception."""
        for symbol_id in _list_sign_ids(stream):
            if symbol_id in initial_ids and self.lengths[symbol_id] > 1:
                name = (
                    "a rare sign" if symbol_id == RARE_ID else f"'{stream.characters[symbol_id]}'"
                )
                yield name, self.lengths[symbol_id]
        for first_id, second_id, length in self.exceptions:
            yield stream.characters[first_id] + stream.characters[second_id], length


def _list_sign_ids(stream: EncodedStream) -> list[int]:
    symbol_ids = range(len(stream.characters))
    digit_ids = *stream.digit_ids, *stream.null_ids
    return [*(symbol_id for symbol_id in symbol_ids if symbol_id not in digit_ids), RARE_ID]


def _format_list(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
