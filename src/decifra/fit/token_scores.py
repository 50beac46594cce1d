"""The evidence, token by token, that a sequence of values is in the order of a language."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from decifra.models.dense_tables import CLASS_BITS, CLASS_COUNT, UNKNOWN_CLASS
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.model import LanguageModel
from decifra.text.alphabet import OUT_OF_ALPHABET
from decifra.text.normalization import normalize_text

type Scores = NDArray[np.float64]  # Nats; shape (token_count,).

DEFAULT_ORDER = 4
DEFAULT_OUTLIER_RATE = 0.1
# Nats. A wrong key gives rare letters often, so that a run such as `xxv` is little evidence.
_MAX_ISOLATED_COST = 4.0
_UNKNOWN_TEXT = "?"  # No alphabet has it, so it resets the context.


def compute_robust_scores(
    values: Sequence[str | None],
    model: LanguageModel,
    order: int = DEFAULT_ORDER,
    outlier_rate: float = DEFAULT_OUTLIER_RATE,
) -> tuple[Scores, NDArray[np.bool]]:
    """Return each token's score, and whether the token has letters and so has a score at all.

    The score is the pointwise mutual information between the value and the letters before it,
    under n-grams of `order` 3 or 4. Its mean is positive in language and negative in random order.
    The letters within a syllable or word look like language under any key, so they score nothing.
    The fraction `outlier_rate` of the tokens is taken to be random, which bounds a score below.
    """
    order = min(order, model.order or order)
    spellings = list(map(get_spelling, values))
    lengths = np.fromiter(map(len, spellings), np.intp, len(spellings))
    text = _UNKNOWN_TEXT * (order - 1) + "".join(spellings)
    classes = _get_class_table(model).take(model.alphabet.encode(text))
    letter_count = len(text) - order + 1
    token_indices = np.arange(len(lengths)).repeat(lengths)
    offsets = np.arange(letter_count) - (lengths.cumsum() - lengths)[token_indices]

    # A window indexes the table's last block, which holds the cost of its last letter.
    windows = np.full(letter_count, order - 1)
    for position in range(order):
        windows = windows << CLASS_BITS | classes[position : position + letter_count]
    kept_bits, unknown_bits = _get_isolation_masks(order)
    isolated_windows = windows & kept_bits.take(offsets, mode="clip")
    isolated_windows |= unknown_bits.take(offsets, mode="clip")
    costs = model.get_cost_table(order)
    isolated_costs = np.minimum(costs.take(isolated_windows) / COST_PER_NAT, _MAX_ISOLATED_COST)
    savings = (isolated_costs - costs.take(windows) / COST_PER_NAT) * (windows != isolated_windows)
    ratios = np.exp(np.bincount(token_indices, savings, len(lengths)))
    is_scored = np.bincount(token_indices, classes[order - 1 :] != UNKNOWN_CLASS, len(lengths)) > 0
    return np.log(outlier_rate + (1 - outlier_rate) * ratios), is_scored


@lru_cache(maxsize=1 << 16)
def get_spelling(value: str | None) -> str:
    """Return the normalized letters of `value`, or one unknown character for None."""
    return _UNKNOWN_TEXT if value is None else normalize_text(value, "").replace(" ", "")


@lru_cache(maxsize=64)
def _get_class_table(model: LanguageModel) -> NDArray[np.intp]:
    """Return the letter class of every code that `model.alphabet.encode` can give."""
    classes = np.full(OUT_OF_ALPHABET + 1, UNKNOWN_CLASS, np.intp)
    classes[: len(model.letter_classes)] = model.letter_classes
    return classes


@cache
def _get_isolation_masks(order: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the bits to keep and to set in a window, so that the previous tokens become unknown.

    Both arrays are indexed by the offset of the window's last letter in its token.
    """
    kept_bits, unknown_bits = np.full(order, -1, np.intp), np.zeros(order, np.intp)
    for distance in range(1, order):
        kept_bits[:distance] &= ~(CLASS_COUNT - 1 << CLASS_BITS * distance)
        unknown_bits[:distance] |= UNKNOWN_CLASS << CLASS_BITS * distance
    return kept_bits, unknown_bits
