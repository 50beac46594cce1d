"""A ciphertext as arrays, with the statistics that do not depend on a language."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from decifra.documents import Separator, Token
from decifra.fit.repetition import count_novel_tokens
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.probability import compute_dirichlet_multinomial_cost

# The normalized cleartext before a token, by that token's index and the cleartext's language.
type CleartextWords = Mapping[tuple[int, str], Sequence[str]]

UNREAD_CODE = ""  # the code of the one symbol that stands for every illegible token

_SPLIT_COST = 11 * COST_PER_NAT  # of stating that two symbols share a code, and which
_SAMPLE_SPAN_COUNT = 6
_MAX_SAMPLE_EXCESS = 1.3  # a text of at most this multiple of the sample size is used whole
_NULL_MODEL_CONCENTRATIONS = (0.5, 1.0, 2.0, 5.0, 50.0)  # of a symmetric Dirichlet prior
# A symbol for the word space has more than this fraction of the tokens and this multiple of the
# mean symbol frequency. It is doubled several times less often than independence predicts.
_MIN_SPACE_FRACTION = 0.1
_MIN_SPACE_FREQUENCY_RATIO = 4.5
_SPACE_DOUBLING_DEFICIT = 3
_MIN_SKEWED_SYMBOL_COUNT, _MIN_COUNT_VARIATION = 130, 1.0  # the coefficient of variation


@dataclass(frozen=True, eq=False)
class EncodedCiphertext:
    """Tokens as symbol indices. Costs are in units of 1/COST_PER_NAT nats."""

    codes: list[str]  # [symbol]: its written form
    symbols: NDArray[np.int32]  # [token]: its symbol
    separators: NDArray[np.uint8]  # [token]: the `Separator` before it
    parent: EncodedCiphertext | None = None  # the same text before the last `split_symbol`
    cleartext_words: CleartextWords = field(default_factory=dict)

    @classmethod
    def from_tokens(cls, tokens: Sequence[Token]) -> Self:
        """Encode `tokens`, numbering the symbols in order of first occurrence."""
        codes = [UNREAD_CODE if token.is_illegible else token.code for token in tokens]
        symbols_by_code = {code: symbol for symbol, code in enumerate(dict.fromkeys(codes))}
        return cls(
            list(symbols_by_code),
            np.fromiter(map(symbols_by_code.__getitem__, codes), np.int32, len(codes)),
            np.frombuffer(bytearray([token.separator for token in tokens]), np.uint8),
        )

    def __len__(self) -> int:
        return len(self.symbols)

    @cached_property
    def token_counts(self) -> NDArray[np.int32]:
        """[symbol]: the number of its tokens."""
        return np.bincount(self.symbols, minlength=len(self.codes)).astype(np.int32)

    @cached_property
    def symbols_by_frequency(self) -> NDArray[np.uint32]:
        """The symbols that occur, the most frequent first."""
        symbols = (-self.token_counts).argsort(kind="stable").astype(np.uint32)
        return symbols[: np.count_nonzero(self.token_counts)]

    @cached_property
    def positions(self) -> NDArray[np.int32]:
        """The token indices, grouped by symbol and ascending within each group."""
        # NumPy sorts 16-bit integers by radix sort, in linear time.
        return self.symbols.astype(np.uint16).argsort(kind="stable").astype(np.int32)

    @cached_property
    def position_offsets(self) -> NDArray[np.int32]:
        """[symbol]: where its group starts in `positions`. A last element marks the end."""
        return np.append(0, self.token_counts.cumsum()).astype(np.int32)

    def sample_tokens(self, token_count: int) -> EncodedCiphertext:
        """Return about `token_count` tokens in evenly spaced spans, numbered as they are here."""
        if len(self) <= token_count * _MAX_SAMPLE_EXCESS:
            return self
        span_length = token_count // _SAMPLE_SPAN_COUNT
        span_starts = np.linspace(0, len(self) - span_length, _SAMPLE_SPAN_COUNT).astype(int)
        indices = (span_starts[:, None] + np.arange(span_length)).ravel()
        separators = self.separators[indices]
        separators[::span_length] = Separator.BREAK
        return EncodedCiphertext(self.codes, self.symbols[indices], separators)

    def create_excerpt(self, token_count: int) -> EncodedCiphertext:
        """Return `sample_tokens(token_count)`, renumbered to have only symbols that occur."""
        sample = self.sample_tokens(token_count)
        present_symbols, symbols = np.unique(sample.symbols, return_inverse=True)
        codes = [self.codes[symbol] for symbol in present_symbols.tolist()]
        return EncodedCiphertext(codes, symbols.astype(np.int32), sample.separators)

    def split_symbol(self, positions: NDArray[np.intp]) -> EncodedCiphertext:
        """Return a copy with a new, last symbol for the tokens at `positions`, which share one."""
        symbols = self.symbols.copy()
        symbols[positions] = len(self.codes)
        codes = [*self.codes, self.codes[self.symbols[positions[0]]]]
        return EncodedCiphertext(codes, symbols, self.separators, self)

    @property
    def unsplit(self) -> EncodedCiphertext:
        """The ciphertext before any `split_symbol`."""
        return self.parent.unsplit if self.parent else self

    def compute_agreement(self, key: NDArray[np.integer], other_key: NDArray[np.integer]) -> float:
        """Return the fraction of tokens to which `key` and `other_key` give the same value."""
        return int(self.token_counts @ (key == other_key)) / len(self)

    @cached_property
    def has_space_symbol(self) -> bool:
        """Whether a symbol is too frequent for a homophone and, like a space, seldom doubled."""
        is_most_frequent = self.symbols == self.symbols_by_frequency[0]
        fraction = float(is_most_frequent.mean())
        doubled_count = np.count_nonzero(is_most_frequent[1:] & is_most_frequent[:-1])
        min_fraction = max(_MIN_SPACE_FRACTION, _MIN_SPACE_FREQUENCY_RATIO / len(self.codes))
        is_seldom_doubled = doubled_count / len(self) < fraction**2 / _SPACE_DOUBLING_DEFICIT
        return fraction > min_fraction and bool(is_seldom_doubled)

    @cached_property
    def has_word_frequencies(self) -> bool:
        """Whether there are many symbols with very uneven counts. Homophones have even ones."""
        counts = self.token_counts
        is_large = len(counts) >= _MIN_SKEWED_SYMBOL_COUNT
        return is_large and bool(counts.std() > _MIN_COUNT_VARIATION * counts.mean())

    @cached_property
    def _gap_counts(self) -> tuple[int, int]:
        """The numbers of token boundaries within lines that have no gap, and that have one."""
        separators = self.separators.tobytes()
        return separators.count(Separator.NONE), separators.count(Separator.GAP)

    @property
    def gap_fraction(self) -> float:
        """The fraction of the token boundaries within lines that have a gap."""
        return self._gap_counts[1] / max(1, sum(self._gap_counts))

    @cached_property
    def gap_cost(self) -> float:
        """The cost of encoding the gaps, if they are independent of the plaintext."""
        counts = self._gap_counts
        return COST_PER_NAT * sum(
            count * math.log(sum(counts) / count) for count in counts if count
        )

    @cached_property
    def symbol_inventory_cost(self) -> float:
        """The cost of spelling out each code once, which makes segmentations comparable."""
        if self.parent:
            return self.parent.symbol_inventory_cost + _SPLIT_COST
        characters = "".join(self.codes)
        return COST_PER_NAT * len(characters) * math.log(max(1, len(set(characters))))

    @cached_property
    def null_model_cost(self) -> float:
        """The cost of the text as independent symbols, which a solution must undercut."""
        if self.parent:
            return self.parent.null_model_cost
        sequence_cost = COST_PER_NAT * compute_null_model_cost(self.token_counts.tolist())
        return sequence_cost + self.gap_cost + self.symbol_inventory_cost

    @cached_property
    def novel_token_count(self) -> int:
        """The number of tokens that do not merely copy an earlier span."""
        return count_novel_tokens(self.symbols)


def compute_null_model_cost(counts: Sequence[int]) -> float:
    """Return the nats of a sequence of independent symbols that have these `counts`."""
    sequence_cost = min(
        compute_dirichlet_multinomial_cost((count, concentration) for count in counts)
        for concentration in _NULL_MODEL_CONCENTRATIONS
    )
    # Symbols are numbered by first occurrence, so their permutation need not be encoded.
    return sequence_cost - (math.lgamma(len(counts) + 1) - math.log(len(counts) + 1))
