"""A ciphertext as the nomenclator kernels read it."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.encoded_ciphertext import (
    UNREAD_CODE,
    EncodedCiphertext,
    compute_null_model_cost,
)
from decifra.documents import Separator

PADDING = 2  # break tokens at each end, so that every token has whole trigrams

_REPEAT_LENGTH = 3
_REPEAT_EXPONENT = 0.4  # n occurrences of one trigram count as n to this power
_REPEAT_ROUNDING = 0.3
_MAX_CONTEXT_WORDS = 2  # of the cleartext before a run; one word after it is used


class Tokens(NamedTuple):
    """The arrays that kernels read. A position counts breaks and cleartext words too."""

    symbols: NDArray[np.int32]  # [position]
    separators: NDArray[np.uint8]  # [position]: a `Separator`; BREAK means that a word starts
    is_scored: NDArray[np.uint8]  # [position]: 0 for a break, and in most copies of a repeat
    counts: NDArray[np.int32]  # [symbol]: its scored cipher tokens
    positions: NDArray[np.int32]  # of the tokens, grouped by symbol
    position_offsets: NDArray[np.int32]  # [symbol]: where its group starts; and the end


@dataclass(frozen=True, eq=False)
class TokenTable:
    """The symbols are those of the ciphertext, then the break, then the `context_words`."""

    ciphertext: EncodedCiphertext
    tokens: Tokens
    context_words: list[str]
    cipher_positions: NDArray[np.intp]  # [token of the ciphertext]

    @property
    def break_symbol(self) -> int:
        return len(self.ciphertext.codes)

    @cached_property
    def scored_count(self) -> int:
        return int(self.tokens.counts.sum())

    @cached_property
    def null_model_cost(self) -> float:
        """The nats of the scored tokens as independent symbols."""
        return compute_null_model_cost([count for count in self.tokens.counts.tolist() if count])

    @cached_property
    def repetition_cost(self) -> float:
        """The part of a Chinese restaurant process's cost that no key changes, in nats."""
        return -sum(math.lgamma(count) for count in self.tokens.counts.tolist() if count)

    @cached_property
    def bigrams(self) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
        """The first symbols, second symbols and counts of the scored pairs of different symbols."""
        symbols, size = self.tokens.symbols.astype(np.intp), len(self.tokens.counts)
        first, second = symbols[:-1], symbols[1:]
        is_kept = (self.tokens.is_scored[1:] > 0) & (first != second)
        is_kept &= (self.tokens.counts[first] > 0) & (self.tokens.counts[second] > 0)
        pairs, counts = np.unique((first * size + second)[is_kept], return_counts=True)
        return pairs // size, pairs % size, counts


@lru_cache(maxsize=32)
def build_token_table(ciphertext: EncodedCiphertext, language: str) -> TokenTable:
    """Lay `ciphertext` out, with the words of any cleartext in `language` beside its runs."""
    break_symbol, words = len(ciphertext.codes), dict[str, int]()
    is_novel = _find_novel_tokens(ciphertext.symbols.tolist())
    unread_symbol = [*ciphertext.codes, UNREAD_CODE].index(UNREAD_CODE)
    rows = [(break_symbol, Separator.NONE, False)] * (PADDING - 1)
    cipher_positions = []

    def append_words(context_words: Sequence[str], is_scored: bool) -> None:
        for word in filter(None, context_words):
            symbol = break_symbol + 1 + words.setdefault(word, len(words))
            rows.append((symbol, Separator.BREAK, is_scored))

    def append_break(token_index: int, contexts: Mapping[tuple[int, str], Sequence[str]]) -> bool:
        """Return whether cleartext stands directly before the token."""
        context_words = contexts.get((token_index, language), ())
        append_words(context_words[:1], is_scored=True)
        rows.append((break_symbol, Separator.NONE, False))
        append_words(context_words[-_MAX_CONTEXT_WORDS:], is_scored=False)
        return bool(context_words)

    pairs = zip(ciphertext.symbols.tolist(), ciphertext.separators.tolist(), strict=True)
    for index, (symbol, separator) in enumerate(pairs):
        if index == 0 or separator == Separator.BREAK:
            has_context = append_break(index, ciphertext.cleartext_words)
            separator = Separator.BREAK if has_context else Separator.NONE
        cipher_positions.append(len(rows))
        rows.append((symbol, separator, is_novel[index] and symbol != unread_symbol))
    append_break(len(ciphertext), ciphertext.cleartext_words)
    rows += [(break_symbol, Separator.NONE, False)] * PADDING

    symbols, separators, is_scored = np.array(rows, np.int32).T
    symbol_count = break_symbol + 1 + len(words)
    counts = np.bincount(symbols, is_scored * (symbols < break_symbol), symbol_count)
    tokens = Tokens(
        symbols.copy(),
        separators.astype(np.uint8),
        is_scored.astype(np.uint8),
        counts.astype(np.int32),
        np.argsort(symbols, kind="stable").astype(np.int32),
        np.append(0, np.bincount(symbols, minlength=symbol_count).cumsum()).astype(np.int32),
    )
    return TokenTable(ciphertext, tokens, list(words), np.array(cipher_positions))


def _find_novel_tokens(symbols: list[int]) -> list[bool]:
    """Return whether each token counts as evidence.

    A letter repeats its names and its topic far more often than a language model expects. If every
    copy counted, a wrong key would gain most by giving those passages a very common phrase.
    """
    seen_counts: Counter[tuple[int, ...]] = Counter()
    is_novel = []
    for end in range(1, len(symbols) + 1):
        ngram = tuple(symbols[max(0, end - _REPEAT_LENGTH) : end])
        count = seen_counts[ngram] = seen_counts[ngram] + 1
        weights = [int(n**_REPEAT_EXPONENT + _REPEAT_ROUNDING) for n in (count - 1, count)]
        is_novel.append(weights[1] > weights[0])
    return is_novel
