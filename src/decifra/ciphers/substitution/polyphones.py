"""Finds symbols that stand for two letters, by splitting them and testing whether that pays."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.homophonic import HomophonicProblem
from decifra.ciphers.substitution.local_search import LocalSearch
from decifra.ciphers.substitution.problem import SubstitutionCandidate
from decifra.ciphers.substitution.vocabulary import ValueCategory
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.word_boundary_beam import ValueKind, score_trellis
from decifra.search.candidate import get_cost
from decifra.search.protocols import StopCondition


@dataclass(frozen=True)
class PolyphoneConfig:
    """The tuning constants of the search for polyphones. Costs and ratios are in nats."""

    min_log_ratio_per_token: float = -0.1
    """A key with less evidence is too wrong to be worth splitting."""
    complete_log_ratio_per_token: float = 1.05
    """A key of letters with this much evidence lacks nothing."""
    readable_log_ratio_per_token: float = 0.65
    complexity_margin_per_token: float = 0.07
    """What a richer key must save over a readable one, since it may only repair odd spelling."""
    max_token_count: int = 5000
    min_symbol_token_count: int = 5
    min_split_token_count: int = 2
    """The tokens that the second letter of a symbol must get."""
    letters_per_symbol: int = 2
    trial_count: int = 4
    """The (symbol, second letter) pairs that are tried for each split."""
    min_expected_saving: float = 8.0
    max_split_count: int = 10


CONFIG = PolyphoneConfig()


def split_polyphones(
    candidate: SubstitutionCandidate, should_stop: StopCondition
) -> SubstitutionCandidate:
    """Return `candidate` with its polyphones split, or unchanged if that does not clearly pay."""
    log_ratio = candidate.evidence.log_ratio_per_token
    if (
        not CONFIG.min_log_ratio_per_token < log_ratio < CONFIG.complete_log_ratio_per_token
        or len(candidate.problem.ciphertext) > CONFIG.max_token_count
    ):
        return candidate
    best = candidate
    for _ in range(CONFIG.max_split_count):
        splits = (
            _split_symbol(best, symbol, letter, should_stop)
            for symbol, letter in _propose_splits(best)
            if not should_stop()
        )
        best_split = min(filter(None, splits), key=get_cost, default=best)
        if best_split.cost >= best.cost:
            break
        best = best_split
    return best if best.cost < candidate.cost - compute_complexity_margin(candidate) else candidate


def compute_complexity_margin(candidate: SubstitutionCandidate) -> float:
    """Return the nats that a richer kind of key must save over `candidate`; 0 if it reads badly."""
    if candidate.evidence.log_ratio_per_token > CONFIG.readable_log_ratio_per_token:
        return CONFIG.complexity_margin_per_token * len(candidate.problem.ciphertext)
    return 0.0


def compute_token_letter_costs(candidate: SubstitutionCandidate) -> NDArray[np.floating]:
    """Return the n-gram cost in nats of each letter at each token, while all other tokens stay.

    The shape is (token_count, letter_count).
    """
    problem, ciphertext = candidate.problem, candidate.problem.ciphertext
    token_count = len(ciphertext)
    one_symbol_per_token = EncodedCiphertext(
        ["0"] * token_count, np.arange(token_count, dtype=np.int32), ciphertext.separators
    )
    token_problem = HomophonicProblem(
        one_symbol_per_token, problem.model, problem.spacing, replace(problem.hints, pins={})
    )
    vocabulary = token_problem.get_vocabulary(candidate.vocabulary.is_accented)
    letter_count = len(vocabulary.letter_frequencies)  # Also the index of the unknown value.
    token_key = np.minimum(candidate.key, letter_count)[ciphertext.symbols]
    return token_problem.compute_value_costs(vocabulary, token_key)[:, :letter_count] / COST_PER_NAT


def _propose_splits(candidate: SubstitutionCandidate) -> Iterator[tuple[int, int]]:
    """Yield the (symbol, second letter) pairs for which n-grams predict the largest saving."""
    ciphertext, key = candidate.problem.ciphertext, candidate.key
    token_costs = compute_token_letter_costs(candidate)
    value_token_counts = np.bincount(key, ciphertext.token_counts, len(candidate.vocabulary.texts))
    letter_token_counts = value_token_counts[: token_costs.shape[1]]
    is_eligible = (
        candidate.problem.is_free
        & (candidate.vocabulary.categories[key] == ValueCategory.LETTER)
        & (ciphertext.token_counts >= CONFIG.min_symbol_token_count)
    )
    proposals = []
    for symbol in np.flatnonzero(is_eligible).tolist():
        current_letter, half_count = key[symbol], ciphertext.token_counts[symbol] / 2
        channel_costs = np.log1p(letter_token_counts / half_count)
        costs = token_costs[ciphertext.symbols == symbol] + channel_costs
        savings = np.logaddexp(0, costs[:, [current_letter]] - costs).sum(axis=0)
        savings[current_letter] = 0
        best_letters = np.argsort(-savings)[: CONFIG.letters_per_symbol].tolist()
        proposals += [(savings[letter], symbol, letter) for letter in best_letters]
    for saving, symbol, letter in sorted(proposals, reverse=True)[: CONFIG.trial_count]:
        if saving > CONFIG.min_expected_saving:
            yield symbol, letter


def _split_symbol(
    candidate: SubstitutionCandidate, symbol: int, letter: int, should_stop: StopCondition
) -> SubstitutionCandidate | None:
    """Move the tokens of `symbol` that read better as `letter` to a new symbol, and descend.

    Return None if too few tokens, or all of them, read better so.
    """
    problem, vocabulary = candidate.problem, candidate.vocabulary
    ciphertext = problem.ciphertext
    search = LocalSearch(problem, vocabulary, candidate.key)
    # The word model picks a letter for each token. The index of the value for illegible symbols is
    # borrowed for "either letter", and those symbols become unknown words, at the next index.
    either_index = len(vocabulary.letter_frequencies)
    spellings, kinds = vocabulary.spellings.copy(), vocabulary.kinds.copy()
    spellings[either_index, 0] = spellings[candidate.key[symbol], 0] | spellings[letter, 0]
    kinds[either_index] = ValueKind.LETTERS
    key = np.where(candidate.key == either_index, either_index + 1, candidate.key).astype(np.int32)
    key[symbol] = either_index
    tables = search.scorer_tables._replace(spellings=spellings, kinds=kinds)
    score_trellis(tables, search.trellis, key)
    _, chosen_letters = search.trace_plaintext()
    is_second_letter = spellings[letter, 0] >> chosen_letters.astype(np.int64) & 1 == 1
    positions = np.flatnonzero((ciphertext.symbols == symbol) & is_second_letter)
    if not CONFIG.min_split_token_count <= len(positions) < ciphertext.token_counts[symbol]:
        return None
    split_problem = problem.copy_with(ciphertext=ciphertext.split_symbol(positions))
    split_key = np.append(candidate.key, letter)
    return LocalSearch(split_problem, vocabulary, split_key).run_descent(0, should_stop)
