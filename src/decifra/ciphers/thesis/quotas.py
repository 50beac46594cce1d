"""The number of the key's slots that each letter may have.

Summed n-gram frequencies prefer "enenen" to any real text. Only these quotas prevent such a key.
"""

import random
from collections import Counter

import numpy as np
from numpy.typing import NDArray

_FREQUENCY_EXPONENTS = np.linspace(0, 1, 11)  # 0 is an even key; 1 follows the frequencies.
_QUOTA_DECIMALS = 6  # Rounding noise must not add a slot.


def compute_letter_quotas(
    letter_frequencies: NDArray[np.float64], token_counts: NDArray[np.int32], slot_count: int
) -> list[int]:
    """Return each letter's number of slots, rounded up, for symbols with these `token_counts`.

    The thesis is told whether its ciphers' homophones are even or follow the letter frequencies.
    Here the exponent between those two is the one that best gives the index of coincidence.
    """
    counts = token_counts.astype(np.float64)
    observed_coincidence = counts @ (counts - 1) / max(1, counts.sum() * (counts.sum() - 1))
    slot_fractions = letter_frequencies ** _FREQUENCY_EXPONENTS[:, None]
    slot_fractions /= slot_fractions.sum(axis=1, keepdims=True)
    homophone_counts = np.maximum(1, slot_fractions * len(token_counts))
    expected_coincidences = (letter_frequencies**2 / homophone_counts).sum(axis=1)
    best_fractions = slot_fractions[np.abs(expected_coincidences - observed_coincidence).argmin()]
    return [int(quota) for quota in np.ceil((best_fractions * slot_count).round(_QUOTA_DECIMALS))]


def draw_letters(
    quotas: list[int], assigned_letters: list[int], draw_count: int, rng: random.Random
) -> list[int]:
    """Draw `draw_count` more letters for a key that already has `assigned_letters`.

    Quotas are rounded up, so a letter gets its last slot only when no other letter lacks two.
    """
    slot_counts, drawn_letters = Counter(assigned_letters), []
    for _ in range(draw_count):
        deficits = [min(2, quota - slot_counts[letter]) for letter, quota in enumerate(quotas)]
        max_deficit = max(deficits)
        eligible = [letter for letter, deficit in enumerate(deficits) if deficit == max_deficit]
        drawn_letters.append(rng.choice(eligible))
        slot_counts[drawn_letters[-1]] += 1
    return drawn_letters
