"""The channel cost of saying which symbol stands for a value, by the value's category.

Each value's symbols follow a Chinese restaurant process, so the cost is a function of the value's
token count, plus a constant for each symbol, less log G(count) for each symbol, which no key
changes. For letters this is a smooth approximation of the prior in `homophone_counts`; it makes a
plaintext of one repeated letter expensive. Nulls and unknown codes also pay for their positions,
since no language model predicts them.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.vocabulary import ValueCategory
from decifra.models.kneser_ney import COST_PER_NAT

# By `ValueCategory`: how readily a value gets another symbol, and the cost of using it at all.
_CONCENTRATIONS = np.array([3.0, 6.0, 2.0, 30.0, 0.15, 0.1])
_FIRST_USE_NATS = np.array([0.0, 0.0, 3.0, 3.0, 0.0, 0.0])

# The fraction of tokens that are nulls has the prior Beta(1, _INSERTION_BETA), and so has that of
# unknown codes. No cipher consists mostly of them, so past these fractions each token costs more.
_INSERTION_BETA = 6
_MAX_INSERTION_FRACTIONS = {ValueCategory.NULL: 0.42, ValueCategory.UNKNOWN: 0.2}
_EXCESS_INSERTION_NATS = 2.0

# The constant for each symbol of a letter, which `compute_cost_offset` includes for all symbols.
LETTER_SYMBOL_COST = -COST_PER_NAT * math.log(_CONCENTRATIONS[ValueCategory.LETTER])
# [category]: the constant for each symbol, less LETTER_SYMBOL_COST.
CATEGORY_SYMBOL_COSTS = (
    COST_PER_NAT * np.log(_CONCENTRATIONS[ValueCategory.LETTER] / _CONCENTRATIONS)
).astype(np.float32)


@lru_cache(maxsize=8)
def compute_usage_costs(
    token_count: int, category_count: int = len(ValueCategory)
) -> NDArray[np.float32]:
    """Return by [category, n] the cost of a value with n tokens in a text of `token_count` tokens.

    Only the first `category_count` categories are computed. n goes up to 2 * `token_count`,
    because kernels also look up a symbol's tokens added to a value that already has them.
    """
    earlier_counts = np.arange(2 * token_count)
    token_nats = np.log(earlier_counts + _CONCENTRATIONS[:category_count, None])
    token_nats[:, 0] += _FIRST_USE_NATS[:category_count]
    for category, max_fraction in _MAX_INSERTION_FRACTIONS.items():
        if category < category_count:
            other_counts = np.maximum(token_count - earlier_counts, 1)
            nats = token_nats[category]
            nats[int(max_fraction * token_count) + 1 :] += _EXCESS_INSERTION_NATS
            nats += np.log((other_counts + _INSERTION_BETA - 1) / (earlier_counts + 1))
            nats[0] += math.log(token_count / _INSERTION_BETA + 1)
    costs = np.zeros((category_count, 2 * token_count + 1), np.float32)
    costs[:, 1:] = COST_PER_NAT * token_nats.cumsum(axis=1)
    return costs


@lru_cache(maxsize=8)
def compute_cost_offset(ciphertext: EncodedCiphertext) -> float:
    """Return the constant that turns a kernel's cost for `ciphertext` into a description length."""
    counts = [count for count in ciphertext.token_counts.tolist() if count]
    return len(counts) * LETTER_SYMBOL_COST - COST_PER_NAT * sum(map(math.lgamma, counts))
