"""The prior on which entries a key has, and on how often the scribe used them.

Without it a plaintext could be divided into entries in many ways at no cost, and nonsense made of
syllables would beat chance. An entry that the text spells out is probably not in the key.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.nomenclator.word_sampler import (
    INSERTION_PRIOR_COUNT,
    USAGE_PRIOR_COUNT,
)
from decifra.models.units.inventory import Category, Inventory
from decifra.models.units.profiles import get_effective_ranks
from decifra.probability import compute_dirichlet_multinomial_cost

# The sizes of a category, as in `KeyProfile.sizes`, over which the prior is uniform.
_SIZES = np.array([0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000])[:, None]
_MAX_PRESENCE = 0.97
_ROW_PRESENCE = 0.8  # A table has or lacks a row such as ba be bi bo bu as a whole,
_CELL_PRESENCE = np.array([0.04, 0.95])[:, None]  # nearly: by whether it has the row.


@dataclass(frozen=True)
class EntryUsage:
    """The evidence of one plaintext on the entries of its key. Arrays are indexed by entry."""

    presence_priors: NDArray[np.float64]
    """The probability of being in the key, given how many of its category are."""
    presence: NDArray[np.float64]
    """The same, given also the entry's own use."""
    use_rates: NDArray[np.float64]
    """The probability that it is used where it fits, if it is in the key."""
    first_use_costs: NDArray[np.float64]
    """The nats of learning that it is in the key."""
    cost: float
    """The nats of the key's entries, and of the division of the plaintext into them."""


def fit_entry_usage(
    inventory: Inventory, used_counts: NDArray[np.int64], spelled_counts: NDArray[np.int64]
) -> EntryUsage:
    """Return the usage of entries that were used, and spelled out, so many times each."""
    is_letter = inventory.entry_categories == Category.LETTER
    total_counts = USAGE_PRIOR_COUNT + used_counts + spelled_counts
    log_factorials = np.append(0, np.log(np.arange(1, total_counts.max() + 1)).cumsum())

    def compute_log_likelihoods(counts: NDArray[np.int64] | int) -> NDArray[np.float64]:
        """Return those of so many uses among the spellings, if an entry is in the key."""
        logs = log_factorials[USAGE_PRIOR_COUNT - 1 + counts] + log_factorials[spelled_counts]
        logs -= log_factorials[USAGE_PRIOR_COUNT + counts + spelled_counts]
        return np.asarray(logs + math.log(USAGE_PRIOR_COUNT))

    log_likelihoods, is_used = compute_log_likelihoods(used_counts), used_counts > 0
    unused_likelihoods = np.exp(compute_log_likelihoods(0))
    priors, cost = np.ones(len(inventory)), 0.0
    for entries, by_size in _list_presence_tables(inventory):
        is_seen = is_used[entries] | (spelled_counts[entries] > 0)
        seen, presence = entries[is_seen], by_size[:, is_seen]
        logs = np.where(
            is_used[seen],
            np.log(presence) + log_likelihoods[seen],
            np.log(1 - presence + presence * unused_likelihoods[seen]),
        ).sum(axis=1)
        logs -= math.log(len(logs))
        if Category.OPEN_SYLLABLE in inventory.categories[entries[:1]]:
            present = np.where(is_used, np.exp(log_likelihoods), unused_likelihoods)[entries]
            table_log, table_priors = _fit_table_rows(inventory, present, is_used[entries])
            logs = np.append(logs, table_log) - math.log(2)
            by_size = np.vstack([by_size, table_priors])
        total = np.logaddexp.reduce(logs)
        cost -= total
        priors[entries] = np.exp(logs - total) @ by_size
    unused = 1 - priors + priors * unused_likelihoods
    return EntryUsage(
        priors,
        np.where(is_used | is_letter, 1, priors * unused_likelihoods / unused),
        (USAGE_PRIOR_COUNT + used_counts) / (total_counts + 1),
        np.where(is_letter, 0, np.log(unused / priors / unused_likelihoods)),
        float(cost),
    )


def _fit_table_rows(
    inventory: Inventory, likelihoods: NDArray[np.float64], is_used: NDArray[np.bool]
) -> tuple[float, NDArray[np.float64]]:
    """Return the log likelihood of a table of whole rows, and each open syllable's probability of
    being in it. `likelihoods` are those of each syllable's use, if it is in the key."""
    rows = _list_table_rows(inventory)
    cell_logs = np.log(_CELL_PRESENCE * likelihoods + (1 - _CELL_PRESENCE) * ~is_used + 1e-300)
    row_logs = np.array([np.bincount(rows, logs) for logs in cell_logs])
    row_logs += np.log([[1 - _ROW_PRESENCE], [_ROW_PRESENCE]])
    totals = np.logaddexp.reduce(row_logs)
    return float(totals.sum()), (np.exp(row_logs - totals) * _CELL_PRESENCE).sum(axis=0)[rows]


@lru_cache(maxsize=24)
def _list_table_rows(inventory: Inventory) -> NDArray[np.intp]:
    entries = np.flatnonzero(inventory.entry_categories == Category.OPEN_SYLLABLE)
    return np.unique([inventory.texts[entry][:-1] for entry in entries], return_inverse=True)[1]


def compute_insertion_cost(count: int, token_count: int) -> float:
    """Return the nats of saying which `count` of the tokens are nulls, or are unknown words."""
    outcomes = (count, 1), (token_count - count, INSERTION_PRIOR_COUNT)
    return compute_dirichlet_multinomial_cost(outcomes)


@lru_cache(maxsize=24)
def _list_presence_tables(
    inventory: Inventory,
) -> list[tuple[NDArray[np.intp], NDArray[np.float64]]]:
    """Return for each category its entries, and their presence by [size, entry]."""
    ranks, tables = get_effective_ranks(inventory), []
    for category in range(Category.OPEN_SYLLABLE, Category.UNKNOWN):
        entries = np.flatnonzero(inventory.entry_categories == category)
        tables.append((entries, _MAX_PRESENCE * _SIZES / (_SIZES + ranks[entries])))
    return tables
