"""The posterior probability of each cipher family, from the symbols' frequencies and pairs.

Each family is a generative model of the symbol sequence, whose unknown key is averaged out. All
likelihoods are natural logarithms, of the same sample.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decifra.analysis.alphabets import (
    build_affine_tables,
    get_alphabet_costs,
    get_reference_log_frequencies,
    list_alphabets,
)
from decifra.analysis.families import (
    PRIOR_PROBABILITIES,
    SINGLE_TRANSPOSITIONS,
    TABLEAU_FAMILIES,
    Family,
)
from decifra.analysis.letter_text import LetterText
from decifra.analysis.statistics import IntArray, compute_index_of_coincidence, encode_tokens
from decifra.analysis.tableaus import Tableau, compute_period_likelihoods
from decifra.text.languages import LATIN

ADFGVX_SYMBOLS = {Family.ADFGX: "adfgx", Family.ADFGVX: "adfgvx"}


@dataclass(frozen=True)
class RankingConfig:
    """The constants of the models. A concentration is the weight of a Dirichlet prior."""

    sample_size: int = 1200
    """In tokens."""
    alphabet_concentration: float = 0.9
    """For each letter of an alphabet in unknown order."""
    homophonic_concentrations: tuple[float, ...] = (3.0, 12.0)
    homophonic_probability: float = 0.1
    """The prior of homophones, in a cipher that has no more symbols than an alphabet."""
    playfair_concentration: float = 2.5
    language_concentration: float = 400.0
    """For a whole alphabet in known order: how closely a text follows its language."""
    pair_concentrations: tuple[float, ...] = (0.5, 1.0, 2.0, 4.0)
    """For the successors of a symbol, as multiples of the number of symbols."""
    unenciphered_probability: float = 0.01
    """The prior that a substitution is the identity."""
    adjacent_route_probability: float = 0.2
    """The prior that a route keeps most letters beside their neighbours."""
    playfair_error_cost: float = 5.0
    """Nats for each doubled pair, surplus letter or odd length."""
    min_periodic_ratio: float = 10.0
    """Nats by which a period must beat a single alphabet to account for recurring pairs."""
    max_tableau_alphabets: int = 4
    min_adfgvx_length: int = 20

    min_evident_length: int = 100
    """A shorter text of letters is never an evident substitution."""
    min_evident_coincidence: float = 0.057
    """This shows a single alphabet."""
    min_evident_order_ratio: float = -6.0
    """In nats. Below this, neighbours are so independent that the symbols were reordered."""
    min_natural_ratio: float = 0.1
    """Nats for each letter by which natural letters beat uniform ones."""


CONFIG = RankingConfig()


def is_evident_substitution(text: LetterText) -> bool:
    """Return whether `text` should be searched as a substitution without ranking the families.

    This takes a fraction of a millisecond.
    """
    if text.script is None:
        if text.has_letter_numbers and len(text) < CONFIG.min_evident_length:
            return False
        return _may_be_in_order(encode_tokens(text.tokens[: CONFIG.sample_size]))
    sample = _take_sample(text)
    letters, size = _get_known_letters(sample, text.script), len(text.script)
    if len(letters) < CONFIG.min_evident_length or _find_adfgvx_family(sample):
        return False
    counts = np.bincount(letters, minlength=size)
    natural_score = (get_reference_log_frequencies(text.script, text.script) @ counts).max()
    if natural_score / len(letters) + math.log(size) > CONFIG.min_natural_ratio:
        return False
    has_one_alphabet = compute_index_of_coincidence(counts) >= CONFIG.min_evident_coincidence
    return has_one_alphabet and _may_be_in_order(letters)


def has_uneven_frequencies(text: LetterText) -> bool:
    """Return whether the symbols of `text` coincide as often as those of a single alphabet."""
    counts = np.bincount(encode_tokens(text.tokens[: CONFIG.sample_size]))
    return compute_index_of_coincidence(counts) >= CONFIG.min_evident_coincidence


def rank_families(
    text: LetterText, families: Collection[Family] = tuple(Family)
) -> dict[Family, float]:
    """Return the probability of those `families` that can produce `text`, highest first."""
    sample = _take_sample(text)
    likelihoods = _score_families(sample, families)
    scores = {
        family: likelihood + math.log(PRIOR_PROBABILITIES[family])
        for family, likelihood in likelihoods.items()
        if family in families
    }
    total = _add_logs(list(scores.values())) if scores else 0.0
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    return {family: math.exp(scores[family] - total) for family in ranked}


def compute_mixed_period_likelihoods(letters: IntArray, size: int) -> dict[int, float]:
    """Return the log likelihood of each period if each column has an unknown alphabet."""
    positions = np.flatnonzero(letters < size)
    return {
        period: _compute_dirichlet_likelihood(
            letters[positions], np.full(size, CONFIG.alphabet_concentration), positions % period
        )
        for period in Tableau.VIGENERE.list_periods(len(letters))
    }


def list_tableau_alphabets(text: LetterText, script: str) -> dict[str, float]:
    """Return the full alphabet and the likeliest shorter ones, with their prior costs."""
    costs, letter_count = list_alphabets(script, text.letters), len(text)
    ranked = sorted(costs, key=lambda item: costs[item] + letter_count * math.log(len(item)))
    return {item: costs[item] for item in [script, *ranked[: CONFIG.max_tableau_alphabets - 1]]}


def compute_independent_likelihood(symbols: IntArray, size: int) -> float:
    """Return the log likelihood of `symbols` as independent draws from `size` symbols."""
    probability = CONFIG.homophonic_probability if size <= len(LATIN) else 0.5
    concentrations = CONFIG.homophonic_concentrations
    priors = {CONFIG.alphabet_concentration: 1 - probability} | dict.fromkeys(
        concentrations, probability / len(concentrations)
    )
    return _add_logs(
        [
            math.log(prior) + _compute_dirichlet_likelihood(symbols, np.full(size, concentration))
            for concentration, prior in priors.items()
        ]
    )


def _may_be_in_order(symbols: IntArray) -> bool:
    return _compute_order_ratio(symbols[:-1], symbols[1:]) >= CONFIG.min_evident_order_ratio


def _take_sample(text: LetterText) -> LetterText:
    is_short = len(text) <= CONFIG.sample_size
    return text if is_short else LetterText(text.tokens[: CONFIG.sample_size])


def _get_known_letters(text: LetterText, symbols: Iterable[str]) -> IntArray:
    alphabet = symbols if isinstance(symbols, str) else tuple(symbols)
    indices = text.encode_stream(alphabet).indices
    return np.asarray(indices[indices < len(alphabet)])


def _find_adfgvx_family(text: LetterText) -> Family | None:
    if text.script != LATIN or len(text) < CONFIG.min_adfgvx_length:
        return None
    used_letters = set(LATIN).intersection(text.letters)
    matches = (family for family, symbols in ADFGVX_SYMBOLS.items() if used_letters <= set(symbols))
    return next(matches, None)


def _score_families(text: LetterText, families: Collection[Family]) -> dict[Family, float]:
    """Return the likelihoods of at least those of `families` that are possible."""
    if adfgvx_family := _find_adfgvx_family(text):
        letters = _get_known_letters(text, LATIN)
        pairs = letters[:-1:2] * len(LATIN) + letters[1::2]
        pairs = np.unique(pairs, return_inverse=True)[1]
        # Such letters are rare in an untransposed cipher, which offsets its higher prior.
        prior_ratio = PRIOR_PROBABILITIES[Family.SUBSTITUTION] / PRIOR_PROBABILITIES[adfgvx_family]
        order_ratio = _compute_order_ratio(pairs[:-1], pairs[1:]) - 2 * math.log(prior_ratio)
        return {adfgvx_family: 0.0, Family.SUBSTITUTION: order_ratio}
    if text.script:
        symbols, size = _get_known_letters(text, text.script), len(text.script)
    elif text.has_letter_numbers:
        symbols = _get_known_letters(text, map(str, range(len(LATIN) + 1)))
        size = len(LATIN) + 1
    else:
        symbols = encode_tokens(text.tokens)
        size = int(symbols.max(initial=0)) + 1
    independent = compute_independent_likelihood(symbols, size)
    order_ratio = _compute_order_ratio(symbols[:-1], symbols[1:])
    substitution = independent + order_ratio
    scores = {Family.TRANSPOSED_SUBSTITUTION: independent}
    if text.script:
        natural = _compute_natural_likelihood(symbols, text.script)
        unenciphered = natural + order_ratio + math.log(CONFIG.unenciphered_probability)
        substitution = _add_logs([substitution, unenciphered])
        scores |= dict.fromkeys([*sorted(SINGLE_TRANSPOSITIONS), Family.DOUBLE_COLUMNAR], natural)
        adjacent = CONFIG.adjacent_route_probability
        scores[Family.ROUTE] += _add_logs(
            [math.log(1 - adjacent), math.log(adjacent) + order_ratio]
        )
        for family, score in _score_affine_keys(text, text.script).items():
            scores[family] = score + order_ratio
        for family, score in _score_periodic_families(text, text.script, families).items():
            # A short period or a repeated passage makes pairs recur in these families too.
            is_periodic = score > independent + CONFIG.min_periodic_ratio
            scores[family] = score + max(0, order_ratio) * is_periodic
        if text.script == LATIN and len(symbols) > 1:
            scores[Family.PLAYFAIR] = _compute_playfair_likelihood(symbols)
    elif text.has_letter_numbers and (numbered := _score_letter_numbers(symbols)) is not None:
        scores[Family.A1Z26] = numbered + order_ratio
    return dict.fromkeys([Family.SUBSTITUTION, Family.REVERSED], substitution) | scores


def _score_affine_keys(text: LetterText, script: str) -> dict[Family, float]:
    scores: dict[Family, list[float]] = defaultdict(list)
    script_counts = np.bincount(_get_known_letters(text, script), minlength=len(script))
    for alphabet, alphabet_cost in list_alphabets(script, text.letters).items():
        size = len(alphabet)
        counts = script_counts[list(map(script.index, alphabet))]
        tables = build_affine_tables(size)[1]
        key_scores = counts[tables] @ get_reference_log_frequencies(script, alphabet).T
        scores[Family.CAESAR].append(_average_logs(key_scores[1:size]) - alphabet_cost)
        scores[Family.ATBASH].append(_average_logs(key_scores[-1]) - alphabet_cost)
        scores[Family.AFFINE].append(_average_logs(key_scores[size:-1]) - alphabet_cost)
    return {family: _add_logs(items) for family, items in scores.items()}


def _score_letter_numbers(numbers: IntArray) -> float | None:
    """Return the likelihood of `numbers` as letters counted from 0 or 1, perhaps with a shift."""
    scores = []
    for alphabet, alphabet_cost in get_alphabet_costs(LATIN).items():
        if len(numbers) and np.ptp(numbers) < len(alphabet) >= numbers.max():
            counts = np.bincount((numbers - 1) % len(alphabet), minlength=len(alphabet))
            tables = build_affine_tables(len(alphabet))[1]
            key_scores = counts[tables] @ get_reference_log_frequencies(LATIN, alphabet).T
            halves = [_average_logs(key_scores[0]), _average_logs(key_scores)]
            scores.append(_average_logs(halves) - alphabet_cost)
    return _add_logs(scores) if scores else None


def _score_periodic_families(
    text: LetterText, script: str, families: Collection[Family]
) -> dict[Family, float]:
    stream = text.encode_stream(script).indices
    periods = Tableau.VIGENERE.list_periods(len(stream))
    if not periods:
        return {}
    scores: dict[Family, list[float]] = defaultdict(list)
    if Family.QUAGMIRE in families:
        likelihoods = compute_mixed_period_likelihoods(stream, len(script))
        scores[Family.QUAGMIRE].append(_average_logs(list(likelihoods.values())))
    alphabets = (
        {} if TABLEAU_FAMILIES.isdisjoint(families) else list_tableau_alphabets(text, script)
    )
    for alphabet, alphabet_cost in alphabets.items():
        letters, size = text.encode_stream(alphabet).indices, len(alphabet)
        log_frequencies = get_reference_log_frequencies(script, alphabet)
        # The other families leave out the illegible tokens, which these score as random letters.
        offset = np.count_nonzero(letters == size) * math.log(size) - alphabet_cost
        for tableau in Tableau:
            if tableau.family in families and tableau.fits_alphabet(size):
                period_scores = compute_period_likelihoods(tableau, letters, log_frequencies)
                scores[tableau.family].append(_average_logs(period_scores) + offset)
    return {family: _add_logs(items) for family, items in scores.items()}


def _compute_natural_likelihood(letters: IntArray, script: str) -> float:
    """Return the likelihood of `letters` as the shuffled plaintext of a reference language."""
    frequencies = np.exp(get_reference_log_frequencies(script, script))
    weights = CONFIG.language_concentration * frequencies
    return _average_logs([_compute_dirichlet_likelihood(letters, row) for row in weights])


def _compute_playfair_likelihood(letters: IntArray) -> float:
    """Playfair has 25 letters and an even length, and its pairs recur but are never doubled."""
    first, second, counts = letters[:-1:2], letters[1::2], np.bincount(letters)
    error_count = np.count_nonzero(first == second) + len(letters) % 2
    if np.count_nonzero(counts) == len(LATIN):
        error_count += counts.min()
    weights = np.full(len(LATIN), CONFIG.playfair_concentration)
    coincidence = min(0.5, compute_index_of_coincidence(counts))
    return float(
        _compute_dirichlet_likelihood(letters, weights)
        + _compute_order_ratio(first, second)
        - len(first) * math.log(1 - coincidence)
        + math.log(2)  # The other families also produce odd lengths.
        - CONFIG.playfair_error_cost * error_count
    )


def _compute_order_ratio(first: IntArray, second: IntArray) -> float:
    """Return the log Bayes factor for each of `second` depending on its element of `first`."""
    if not len(second):
        return 0.0
    counts = np.bincount(second)
    frequencies = counts[second] / len(second)
    concentrations = np.array(CONFIG.pair_concentrations)[:, None] * np.count_nonzero(counts)
    pair_counts = _count_earlier_occurrences(first * len(counts) + second)
    ratios = (pair_counts / frequencies + concentrations) / (
        _count_earlier_occurrences(first) + concentrations
    )
    return _average_logs(np.log(ratios).sum(axis=1))


def _compute_dirichlet_likelihood(
    symbols: IntArray, weights: NDArray[np.floating], contexts: IntArray | None = None
) -> float:
    """Return the likelihood of `symbols` if each context's distribution has prior `weights`."""
    if contexts is None:
        contexts = np.zeros_like(symbols)
    numerators = _count_earlier_occurrences(contexts * len(weights) + symbols) + weights[symbols]
    return float(np.log(numerators / (_count_earlier_occurrences(contexts) + weights.sum())).sum())


def _count_earlier_occurrences(keys: IntArray) -> IntArray:
    order = np.argsort(keys, kind="stable")
    sorted_keys, counts = keys[order], np.empty(len(keys), np.intp)
    counts[order] = np.arange(len(keys)) - np.searchsorted(sorted_keys, sorted_keys)
    return counts


def _add_logs(logs: ArrayLike) -> float:
    values = np.asarray(logs, np.float64)
    return float(values.max() + math.log(np.exp(values - values.max()).sum()))


def _average_logs(logs: ArrayLike) -> float:
    return _add_logs(logs) - math.log(np.size(logs))
