"""Rescores keys under the word model, and derives the confidences and the verdict."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.analysis.families import PRIOR_PROBABILITIES, TABLEAU_FAMILIES, Family
from decifra.analysis.family_ranking import compute_independent_likelihood
from decifra.ciphers.common.keys import FamilyKey, Plaintext
from decifra.ciphers.common.request import (
    FamilyAnswer,
    FamilyRequest,
    Hypothesis,
    get_hypothesis_cost,
)
from decifra.ciphers.common.scoring import NgramScorer
from decifra.ciphers.common.word_scoring import (
    UNKNOWN_LETTER,
    LetterSequence,
    WordScore,
    join_plaintexts,
    preload_word_model,
    score_words,
)
from decifra.models.model import LanguageModel
from decifra.search.calibration import decide_verdict
from decifra.search.protocols import Evidence
from decifra.text.languages import LATIN


@dataclass(frozen=True)
class AssessmentConfig:
    """The constants of the assessment. Costs and ratios are in nats."""

    max_hypothesis_count: int = 24
    margin: float = 12.0
    margin_per_letter: float = 0.02
    """Keys and languages this close to the best under 4-grams are rescored."""
    max_model_count: int = 3
    sample_size: int = 2000
    """The positions of the plaintext on which keys are compared."""
    min_ngram_log_ratio: float = -8.0
    """Below this, a key is hopeless, and no word model is loaded unless an answer is required."""
    temperature: float = 1.3
    """Flattens the posterior over keys, because the model is overconfident on unusual text."""
    min_rival_loss: float = 0.05
    """The expected fraction of wrong letters for which another key must account to be named."""

    even_odds_log_ratio: float = 5.0
    log_ratio_softness: float = 1.3
    """The logistic model of a key being more than chance."""
    even_odds_letter_ratio: float = 0.38
    letter_ratio_softness: float = 0.06
    """The logistic model of a key being right and not only partly so, from the nats that each
    letter saves over its frequency."""
    max_confidence: float = 0.995


CONFIG = AssessmentConfig()


class ResidualError(NamedTuple):
    """The fraction of wrong letters that no rescored key shows, under a key that beats chance.

    It falls exponentially with the nats that the key saves for each nat that it costs.
    """

    max_fraction: float
    scale: float


# Set on shortened `train` ciphers (`benchmarks.families --length-factor`). A long keyword hides a
# few wrong letters, and a wrong column order misplaces many. Other families showed no such error.
RESIDUAL_ERRORS = dict.fromkeys(TABLEAU_FAMILIES, ResidualError(0.3, 0.5)) | dict.fromkeys(
    (Family.COLUMNAR, Family.DOUBLE_COLUMNAR), ResidualError(0.8, 0.45)
)


class _Decryption(NamedTuple):
    plaintexts: list[Plaintext]
    sequence: LetterSequence
    prior_cost: float
    """The nats for the family, the key and any fillers."""

    @property
    def sample(self) -> str:
        """The letters on which keys are compared."""
        return self.sequence.letters[: CONFIG.sample_size]


class KeyChoice(NamedTuple):
    """The best of several keys under the word model."""

    best_index: int
    agreements: NDArray[np.float64]
    """For each position of the joined plaintexts, the posterior probability of its value."""
    rival: FamilyKey | None


def assess_hypotheses(
    request: FamilyRequest, hypotheses: Iterable[Hypothesis], scorers: Sequence[NgramScorer]
) -> FamilyAnswer | None:
    """Return the best of `hypotheses` that agrees with the cribs, in its likeliest language."""
    ranked = sorted(hypotheses, key=get_hypothesis_cost)
    decryptions: dict[FamilyKey, _Decryption] = {}
    max_cost, seen_keys = math.inf, set[FamilyKey]()
    for cost, key, _ in ranked:
        if cost > max_cost or len(decryptions) == CONFIG.max_hypothesis_count:
            break
        if key not in seen_keys:
            seen_keys.add(key)
            decryption = _decrypt_texts(request, key, _compute_key_cost(key))
            if _has_cribs(request, decryption):
                decryptions[key] = decryption
                max_cost = min(max_cost, cost + _compute_margin(request))
    if not decryptions and ranked and request.is_required:
        key = ranked[0].key
        decryptions[key] = _decrypt_texts(request, key, _compute_key_cost(key))
    if not decryptions:
        return None
    pairs = _select_languages(request, decryptions, scorers)
    null_cost = _compute_null_cost(request, decryptions[pairs[0].key])
    if null_cost - pairs[0].cost < CONFIG.min_ngram_log_ratio:
        if not request.is_required:
            return None
        pairs = pairs[:1]
    return _create_answer(request, pairs, decryptions, scorers, null_cost)


def assess_known_key(request: FamilyRequest, key: FamilyKey) -> FamilyAnswer:
    """Return the answer for a `key` that was not fitted to the text, and so costs nothing."""
    decryptions = {key: _decrypt_texts(request, key, 0.0)}
    used_letters = "".join(set(decryptions[key].sample) - {UNKNOWN_LETTER})
    scorers = request.load_scorers(used_letters) or request.load_scorers("")
    pairs = _select_languages(request, decryptions, scorers)
    null_cost = _compute_unigram_cost(decryptions[key], pairs[0].scorer)
    return _create_answer(request, pairs, decryptions, scorers, null_cost)


def choose_key(
    request: FamilyRequest, keys: Sequence[FamilyKey], model: LanguageModel
) -> KeyChoice:
    """Compare `keys`, of one family, in the language of `model`."""
    with request.budget.pause_clock():
        preload_word_model(model)
    decryptions = [_decrypt_texts(request, key, key.cost) for key in keys]
    costs = [
        score_words(sequence, model, CONFIG.sample_size).cost + prior_cost
        for _, sequence, prior_cost in decryptions
    ]
    return _weigh_keys(keys, decryptions, np.array(costs))


def _weigh_keys(
    keys: Sequence[FamilyKey], decryptions: Sequence[_Decryption], costs: NDArray[np.float64]
) -> KeyChoice:
    best_index = int(costs.argmin())
    values = np.array(
        [
            [value for text in item.plaintexts for value in text.ordered_values]
            for item in decryptions
        ],
        object,
    )
    is_equal = values == values[best_index]
    weights = np.exp((costs[best_index] - costs) / CONFIG.temperature)
    weights /= weights.sum()
    losses = weights * (1 - is_equal.mean(axis=1))
    rival = keys[losses.argmax()] if losses.max() >= CONFIG.min_rival_loss else None
    return KeyChoice(best_index, weights @ is_equal, rival)


def _create_answer(
    request: FamilyRequest,
    pairs: Sequence[Hypothesis],
    decryptions: Mapping[FamilyKey, _Decryption],
    scorers: Sequence[NgramScorer],
    null_cost: float,
) -> FamilyAnswer:
    """Choose among `pairs` of a key and a language by the word model."""
    with request.budget.pause_clock():
        for pair in pairs:
            preload_word_model(pair.scorer.model)
    scores, costs = [], np.empty(len(pairs))
    for index, (_, key, scorer) in enumerate(pairs):
        _, sequence, prior_cost = decryptions[key]
        scores.append(score_words(sequence, scorer.model, CONFIG.sample_size))
        crib_saving = _compute_crib_saving(request, sequence, scores[-1])
        costs[index] = scores[-1].cost + prior_cost + scorer.prior_cost - crib_saving
    keys = [pair.key for pair in pairs]
    best_index, agreements, rival = _weigh_keys(keys, [decryptions[key] for key in keys], costs)
    (_, key, scorer), score, cost = pairs[best_index], scores[best_index], float(costs[best_index])
    plaintexts, sequence, _ = decryption = decryptions[key]

    chance_cost = null_cost
    if plaintexts[0].order is not None:  # Any order has the frequencies of the language.
        chance_cost = min(null_cost, *(_compute_unigram_cost(decryption, item) for item in scorers))
    letter_count = max(1, len(decryption.sample) - decryption.sample.count(UNKNOWN_LETTER))
    letter_ratio = (_compute_unigram_cost(decryption, scorer) - score.cost) / letter_count
    log_ratio = chance_cost - cost
    evidence = Evidence(log_ratio, letter_ratio, log_ratio / len(LATIN), letter_count)
    key_confidence = _estimate_key_confidence(evidence) * _has_cribs(request, decryption)
    if (error := RESIDUAL_ERRORS.get(key.family)) and decryption.prior_cost:
        saving_per_nat = max(0, log_ratio) / decryption.prior_cost
        key_confidence *= 1 - error.max_fraction * math.exp(-saving_per_nat / error.scale)
    is_known = np.array([value is not None for item in plaintexts for value in item.ordered_values])
    confidences = key_confidence * is_known * agreements

    length_ratio = max(1, len(sequence.letters) / CONFIG.sample_size)
    if length_ratio > 1:
        score = score_words(sequence, scorer.model, len(sequence.letters))
    word_starts = np.zeros(len(confidences), np.bool)
    word_starts[sequence.positions[score.word_starts]] = True
    return FamilyAnswer(
        key,
        scorer.model,
        plaintexts,
        confidences,
        word_starts,
        log_likelihood_ratio=(null_cost - cost) * length_ratio,
        verdict=decide_verdict(confidences, is_known, key_confidence, evidence),
        key_confidence=key_confidence,
        rival=rival,
    )


def _decrypt_texts(request: FamilyRequest, key: FamilyKey, key_cost: float) -> _Decryption:
    plaintexts = [key.decrypt_text(text) for text in request.texts]
    prior_cost = key_cost + sum(item.compute_filler_cost(CONFIG.sample_size) for item in plaintexts)
    return _Decryption(plaintexts, join_plaintexts(plaintexts), prior_cost)


def _compute_key_cost(key: FamilyKey) -> float:
    return key.cost - math.log(PRIOR_PROBABILITIES[key.family])


def _compute_margin(request: FamilyRequest) -> float:
    return CONFIG.margin + CONFIG.margin_per_letter * min(len(request.text), CONFIG.sample_size)


def _has_cribs(request: FamilyRequest, decryption: _Decryption) -> bool:
    certain_cribs = (crib for crib in request.cribs if crib.is_certain)
    return all(decryption.sequence.find_crib(crib) >= 0 for crib in certain_cribs)


def _compute_crib_saving(
    request: FamilyRequest, sequence: LetterSequence, score: WordScore
) -> float:
    """Return the nats saved because the cribs' letters are known, and need only a position."""
    saving = 0.0
    for crib in request.cribs:
        if (index := sequence.find_crib(crib)) >= 0:
            position_cost = math.log(len(sequence.letters)) if crib.position is None else 0
            letter_cost = score.letter_costs[index : index + len(crib.letters)].sum()
            saving += max(0, letter_cost - position_cost)
    return saving


def _select_languages(
    request: FamilyRequest,
    decryptions: Mapping[FamilyKey, _Decryption],
    scorers: Sequence[NgramScorer],
) -> list[Hypothesis]:
    """Return the pairs of a key and a language that are close to the best, best first."""
    pairs = []
    for key, decryption in decryptions.items():
        for scorer in scorers:
            text_cost = scorer.compute_text_cost(decryption.sample)
            cost = text_cost + decryption.prior_cost + scorer.prior_cost
            pairs.append(Hypothesis(cost, key, scorer))
    pairs.sort(key=get_hypothesis_cost)
    max_cost = pairs[0].cost + _compute_margin(request)
    pairs = [pair for pair in pairs if pair.cost < max_cost]
    best_scorers = list(dict.fromkeys(pair.scorer for pair in pairs))[: CONFIG.max_model_count]
    return [pair for pair in pairs if pair.scorer in best_scorers][: CONFIG.max_hypothesis_count]


def _compute_unigram_cost(decryption: _Decryption, scorer: NgramScorer) -> float:
    return float(scorer.compute_unigram_costs(scorer.encode_letters(decryption.sample)))


def _compute_null_cost(request: FamilyRequest, decryption: _Decryption) -> float:
    """Return the cost of the sampled tokens that have letters, as independent symbols."""
    codes = [
        text.letters[index]
        for text, plaintext in zip(request.texts, decryption.plaintexts, strict=True)
        for index in plaintext.order or range(len(text))
        if plaintext.values[index]
    ]
    distinct_codes, symbols = np.unique(np.array(codes[: CONFIG.sample_size]), return_inverse=True)
    return -compute_independent_likelihood(symbols, max(len(distinct_codes), len(LATIN)))


def _estimate_key_confidence(evidence: Evidence) -> float:
    log_odds = (
        (evidence.log_likelihood_ratio - CONFIG.even_odds_log_ratio) / CONFIG.log_ratio_softness,
        (evidence.log_ratio_per_token - CONFIG.even_odds_letter_ratio)
        / CONFIG.letter_ratio_softness,
    )
    return CONFIG.max_confidence * math.prod((1 + math.tanh(item / 2)) / 2 for item in log_odds)
