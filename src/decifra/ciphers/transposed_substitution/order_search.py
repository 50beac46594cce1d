"""What the searches for the order of substituted symbols share."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import chain, repeat

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.common.keys import FamilyKey
from decifra.ciphers.common.request import FamilyRequest
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.problem import SubstitutionCandidate
from decifra.ciphers.transposition.orders import Transposition
from decifra.models.kneser_ney import COST_PER_NAT

SAMPLE_SIZE = 1000  # The letters on which orders are compared.
KEY_COST_WEIGHT = 0.8  # The fraction of a key's cost that annealing by repeats gains by chance.
_REFERENCE_LENGTH = 400  # The letters for which temperatures are given.
_QUENCH_FACTORS = np.linspace(0.8, 0.2, 6)  # Of the temperature, for the last sweeps of a chain.


class OrderSearch(ABC):
    """Proposes orders of `request.text` without a key, and improves them with one."""

    def __init__(self, request: FamilyRequest) -> None:
        self._request, self._rng = request, random.Random(request.seed)

    @abstractmethod
    def iter_order_groups(self) -> Iterator[list[Transposition]]:
        """Yield groups of orders to screen, the cheapest to find first. A group may be empty."""

    @abstractmethod
    def apply_orders(self, transpositions: Sequence[Transposition]) -> list[EncodedCiphertext]:
        """Return the text under each of `transpositions`, with one token for each letter."""

    @abstractmethod
    def list_similar_orders(
        self, transposition: Transposition, candidate: SubstitutionCandidate
    ) -> list[Transposition]:
        """Return the best orders of the same kind under the key of `candidate`, best first."""

    @abstractmethod
    def create_key(
        self, transposition: Transposition, candidate: SubstitutionCandidate
    ) -> FamilyKey:
        """Return the whole key, with the substitution of `candidate`."""

    def _draw_order(self, width: int) -> list[int]:
        return self._rng.sample(range(width), width)


def compute_temperature_scale(letter_count: float) -> float:
    """Return the factor for temperatures, which follow the standard deviation of a score."""
    return math.sqrt(letter_count / _REFERENCE_LENGTH)


def create_chain_temperatures(temperature: float, sweep_count: int) -> NDArray[np.float64]:
    """Return `sweep_count` sweeps at `temperature` nats and then a quench, in cost units."""
    return COST_PER_NAT * temperature * np.append(np.ones(sweep_count), _QUENCH_FACTORS)


def iter_pass_lengths(lengths: Sequence[int]) -> Iterator[int]:
    """Yield `lengths`, and then the last one without end."""
    return chain(lengths, repeat(lengths[-1]))
