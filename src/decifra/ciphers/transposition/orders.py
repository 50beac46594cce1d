"""The rules by which a transposition reorders tokens.

A reading order lists the ciphertext's token indices in the order of the plaintext.
"""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from decifra.analysis.families import Family
from decifra.ciphers.common.keys import MAX_FIELD_LENGTH, KeyFields
from decifra.ciphers.transposition.routes import CORNERS, PATHS, IndexArray, trace_path
from decifra.documents import Separator

MAX_COLUMN_COUNT = 25
MAX_DOUBLE_COLUMN_COUNT = 12
MAX_RAIL_COUNT = 20
MAX_ROUTE_WIDTH = 40  # A wider grid is searched only if the text fills it.
MAX_TOKEN_COUNT = 10_000  # Of a text whose transposition is searched.
_MAX_ROUTE_HEIGHT = 25  # Of such a wider grid.
_MAX_GIVEN_WIDTH = 1_000_000
_RARE_CHOICE_COST = 2.0  # Nats for an offset in a rail fence, or a route through a ragged grid.


class Transposition(ABC):
    """A rule that reorders the tokens of a text of any length."""

    family: ClassVar[Family]

    @classmethod
    @abstractmethod
    def from_fields(cls, fields: KeyFields) -> Self:
        """Parse the fields of `get_fields`."""

    @property
    @abstractmethod
    def cost(self) -> float:
        """The description length of the rule within its family, in nats."""

    @abstractmethod
    def get_fields(self) -> dict[str, str]:
        """Return the rule as text."""

    @abstractmethod
    def compute_order(self, separators: NDArray[np.uint8]) -> IndexArray:
        """Return the reading order of a ciphertext that has `separators` before its tokens."""

    def reorder_separators(self, separators: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Return the separators of the plaintext. Most transpositions destroy them."""
        reordered = np.zeros_like(separators)
        reordered[:1] = Separator.BREAK
        return reordered


@dataclass(frozen=True)
class Columnar(Transposition):
    """The text is written in rows, and column i is read out as number `ranks[i]`, from 0."""

    family = Family.COLUMNAR
    ranks: tuple[int, ...]

    @classmethod
    def from_keyword(cls, keyword: Sequence[str]) -> Self:
        """Number the columns by the alphabetical order of the letters of `keyword`."""
        return cls(tuple(np.argsort(np.argsort(list(keyword), kind="stable")).tolist()))

    @classmethod
    def from_fields(cls, fields: KeyFields, prefix: str = "") -> Self:
        if f"{prefix}keyword" in fields:
            return cls.from_keyword("".join(fields.read_text(f"{prefix}keyword").split()))
        items = re.split(r"[\s,;-]+", fields.read_text(f"{prefix}order"))
        items = list(items[0]) if len(items) == 1 else items
        ranks = tuple(int(item) - 1 if item.isdecimal() else -1 for item in items)
        if sorted(ranks) != list(range(len(ranks))):
            raise fields.create_error(f"{prefix}order", f"the numbers 1 to {len(ranks)}, each once")
        return cls(ranks)

    @property
    def cost(self) -> float:
        return math.log(MAX_COLUMN_COUNT) + math.lgamma(len(self.ranks) + 1)

    def get_fields(self) -> dict[str, str]:
        return {"order": " ".join(str(rank + 1) for rank in self.ranks)}

    def compute_order(self, separators: NDArray[np.uint8]) -> IndexArray:
        return invert_order(np.argsort(np.resize(self.ranks, len(separators)), kind="stable"))

    def list_rotations(self) -> list[Columnar]:
        """Return every rotation of the order. One may give the same text, shifted."""
        ranks = self.ranks
        return [Columnar(ranks[shift:] + ranks[:shift]) for shift in range(len(ranks))]

    def list_mirror_images(self, length: int) -> tuple[Columnar, Columnar]:
        """Return the order, and the one that reads each row of `length` tokens backwards.

        The long columns stay first, so that every column keeps its tokens.
        """
        long_count = length % len(self.ranks)
        return self, Columnar(self.ranks[:long_count][::-1] + self.ranks[long_count:][::-1])


@dataclass(frozen=True)
class DoubleColumnar(Transposition):
    """Two columnar transpositions, applied in this order."""

    family = Family.DOUBLE_COLUMNAR
    first: Columnar
    second: Columnar

    @classmethod
    def from_fields(cls, fields: KeyFields) -> Self:
        return cls(Columnar.from_fields(fields, "first-"), Columnar.from_fields(fields, "second-"))

    @property
    def cost(self) -> float:
        return self.first.cost + self.second.cost

    def get_fields(self) -> dict[str, str]:
        first, second = self.first.get_fields(), self.second.get_fields()
        return {"first-order": first["order"], "second-order": second["order"]}

    def compute_order(self, separators: NDArray[np.uint8]) -> IndexArray:
        return self.second.compute_order(separators)[self.first.compute_order(separators)]


@dataclass(frozen=True)
class RailFence(Transposition):
    """The text zigzags over the rails, starting `offset` steps after the top one."""

    family = Family.RAIL_FENCE
    rail_count: int
    offset: int = 0

    @classmethod
    def from_fields(cls, fields: KeyFields) -> Self:
        rail_count = fields.read_integer("rails", range(2, MAX_FIELD_LENGTH + 1))
        return cls(rail_count, fields.read_integer("offset", range(2 * rail_count - 2), 0))

    @property
    def cost(self) -> float:
        offset_cost = _RARE_CHOICE_COST + math.log(2 * self.rail_count) if self.offset else 0
        return math.log(2 * self.rail_count) + offset_cost

    def get_fields(self) -> dict[str, str]:
        return {"rails": str(self.rail_count), "offset": str(self.offset)}

    def compute_order(self, separators: NDArray[np.uint8]) -> IndexArray:
        cycle_length = 2 * self.rail_count - 2
        phases = (np.arange(len(separators)) + self.offset) % cycle_length
        return invert_order(np.argsort(np.minimum(phases, cycle_length - phases), kind="stable"))


@dataclass(frozen=True)
class Route(Transposition):
    """The text is written in rows and read out along a path; with `is_written`, the reverse."""

    family = Family.ROUTE
    path: str
    width: int
    corner: str = CORNERS[0]
    is_written: bool = False

    @classmethod
    def from_fields(cls, fields: KeyFields) -> Self:
        return cls(
            fields.read_choice("route", PATHS),
            fields.read_integer("width", range(1, _MAX_GIVEN_WIDTH + 1)),
            fields.read_choice("corner", CORNERS, CORNERS[0]),
            fields.read_choice("direction", ("read", "write"), "read") == "write",
        )

    @property
    def cost(self) -> float:
        cost = math.log(len(PATHS) * len(CORNERS) * MAX_ROUTE_WIDTH)
        return cost + _RARE_CHOICE_COST / 2 * self.is_written

    def get_fields(self) -> dict[str, str]:
        return {
            "route": self.path,
            "width": str(self.width),
            "corner": self.corner,
            "direction": "write" if self.is_written else "read",
        }

    def compute_order(self, separators: NDArray[np.uint8]) -> IndexArray:
        cells = trace_path(self.path, self.width, len(separators))[CORNERS.index(self.corner)]
        return cells if self.is_written else invert_order(cells)


@dataclass(frozen=True)
class Reversal(Transposition):
    """The whole text, or each word, is written backwards. A gap or a line end ends a word."""

    family = Family.REVERSED
    is_by_word: bool = False

    @classmethod
    def from_fields(cls, fields: KeyFields) -> Self:
        return cls(fields.read_choice("reversed", ("text", "words"), "text") == "words")

    @property
    def cost(self) -> float:
        return math.log(2)

    def get_fields(self) -> dict[str, str]:
        return {"reversed": "words" if self.is_by_word else "text"}

    def compute_order(self, separators: NDArray[np.uint8]) -> IndexArray:
        indices = np.arange(len(separators))
        if not self.is_by_word:
            return indices[::-1]
        return np.lexsort((-indices, np.cumsum(separators > Separator.NONE)))

    def reorder_separators(self, separators: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return separators if self.is_by_word else np.roll(separators[::-1], 1)


TRANSPOSITION_TYPES: dict[str, type[Transposition]] = {
    item.family: item for item in (Columnar, DoubleColumnar, RailFence, Route, Reversal)
}


def invert_order(order: IndexArray) -> IndexArray:
    """Return the inverse of the permutation `order`."""
    inverse = np.empty_like(order)
    inverse[order] = np.arange(len(order))
    return inverse


def list_reversals(separators: NDArray[np.uint8]) -> list[Reversal]:
    """Return the reversal of the text, and of its words if it has gaps."""
    has_words = Separator.GAP in separators and Separator.NONE in separators
    return [Reversal(), Reversal(is_by_word=True)] if has_words else [Reversal()]


def iter_rail_fences(length: int) -> Iterator[RailFence]:
    """Yield every rail fence that is searched for a text of `length` tokens."""
    for rail_count in range(2, min(MAX_RAIL_COUNT, length // 2) + 1):
        for offset in range(2 * rail_count - 2):
            yield RailFence(rail_count, offset)


def iter_routes(length: int) -> Iterator[Route]:
    """Yield every route that is searched, in an order that suits the cache of `trace_path`."""
    for width in range(2, length // 2 + 1):
        if width <= MAX_ROUTE_WIDTH or (
            length % width == 0 and length // width <= _MAX_ROUTE_HEIGHT
        ):
            for path, corner, is_written in product(PATHS, CORNERS, (False, True)):
                # Two of the paths by rows are the identity and the reversal.
                if path != "rows" or corner in CORNERS[1:3]:
                    yield Route(path, width, corner, is_written)
