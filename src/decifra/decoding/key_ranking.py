"""Ranking keys and languages against a text, by a cascade from cheap to expensive scorers.

1. A trigram model scores every pair of a key and a language on a few codes.
2. It scores the best pairs on an excerpt.
3. A 4-gram model with word spaces and a likelihood-ratio test judge the best keys on a sample.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from decifra.decoding import beam_search
from decifra.decoding.candidate_texts import EXCERPT_CODE_COUNT, CandidateText, select_windows
from decifra.decoding.key_index import KeyIndex
from decifra.decoding.likelihood_ratio import (
    MIN_DECODED_FRACTION,
    MIN_LOG_RATIO,
    MIN_LOG_RATIO_PER_CODE,
    Evidence,
    LikelihoodRatioTest,
)
from decifra.documents import Document
from decifra.fit.word_order import has_word_order
from decifra.keys import DELETE, DOUBLE, UNKNOWN, Key
from decifra.models.boundary_costs import HIDDEN_SPACES, NO_SPACES
from decifra.models.model import LanguageModel
from decifra.models.word_boundary_beam import BeamScorerTables


@dataclass(frozen=True)
class RankingConfig:
    """The tuning constants of `KeyRanker`. Wider limits miss fewer keys and take longer."""

    # Codes scored in stage 1.
    screening_code_count: int = 36
    # Stage 2 gets at least one pair in this many, and at least this many for each language.
    shortlist_divisor: int = 40
    shortlist_size_per_language: int = 2
    # States kept at each unit: for a polyphonic key in stages 1 and 2, and for any key in stage 3.
    polyphonic_beam_width: int = 6
    test_beam_width: int = 6
    # Nats in favor of a language that the document or the key names.
    language_hint_bonus: float = 3.0
    # Stage 3 compares up to this many languages, within this many nats of the key's best.
    max_language_count: int = 4
    language_margin: float = 6.0
    # Nats for each code. A key this close to the best key, or to the null model, advances.
    key_margin: float = 0.7
    # After this many keys fail stage 3, those that score below the null model are not tested.
    max_failure_count: int = 2
    # The error rate at which a key that fails is tested again.
    retest_error_rate: float = 0.25


CONFIG = RankingConfig()


@dataclass(frozen=True)
class KeyEvaluation:
    """The result of one key on one candidate text, in the language that suits it best."""

    key_id: int
    text: CandidateText
    model: LanguageModel
    score: float  # Nats for each code by which the key beats the null model.
    evidence: Evidence | None = None  # None if the key did not reach stage 3.

    @property
    def opens(self) -> bool:
        """Whether the key passed the likelihood-ratio test."""
        return self.evidence is not None and self.evidence.is_significant

    @property
    def adjusted_score(self) -> float:
        """`score`, or if the key opens the text and it is higher, the evidence for each code.

        `score` charges fixed penalties for missing and wrong codes, so it can be negative for a
        partial key or a noisy text. The evidence uses the rates that the text has.
        """
        if self.evidence is None or not self.opens:
            return self.score
        return max(self.score, self.evidence.log_ratio / self.evidence.code_count)


class KeyRanker:
    """The keys of `key_index` and one model for each language, prepared for any number of texts."""

    def __init__(self, key_index: KeyIndex, models: Sequence[LanguageModel]) -> None:
        self.key_index, self.models = key_index, models
        self._trigram_scorers = [
            key_index.create_scorer(model, model.get_ngram_automaton(3), NO_SPACES)
            for model in models
        ]
        self._spaced_scorers: dict[tuple[LanguageModel, bool], BeamScorerTables] = {}
        self._is_key_language = np.array(
            [self._match_languages(_list_key_languages(key)) for key in key_index.keys]
        )

    def get_scorer(self, model: LanguageModel, use_word_model: bool = False) -> BeamScorerTables:
        """Return a scorer with hidden word spaces: of 4-grams, or of the much larger word model."""
        if (model, use_word_model) not in self._spaced_scorers:
            nodes = (
                model.get_best_automaton(True)
                if use_word_model
                else model.get_ngram_automaton(4, True)
            )
            scorer = self.key_index.create_scorer(model, nodes, HIDDEN_SPACES)
            self._spaced_scorers[model, use_word_model] = scorer
        return self._spaced_scorers[model, use_word_model]

    def rank_keys(self, texts: Sequence[CandidateText]) -> list[KeyEvaluation]:
        """Return each key's best evaluation on the `texts` of one document, best first."""
        is_text_language = self._match_languages(texts[0].ciphertext.document.languages)
        bonuses = CONFIG.language_hint_bonus * (self._is_key_language | is_text_language)
        evaluations = [item for text in texts for item in self._evaluate_keys(text, bonuses)]
        evaluations.sort(key=lambda evaluation: (not evaluation.opens, -evaluation.score))
        best_by_key: dict[int, KeyEvaluation] = {}
        for evaluation in evaluations:
            best_by_key.setdefault(evaluation.key_id, evaluation)
        return sorted(
            best_by_key.values(),
            key=lambda evaluation: (not evaluation.opens, -evaluation.adjusted_score),
        )

    def _match_languages(self, languages: Sequence[str]) -> list[bool]:
        """Return whether each model is of one of `languages`."""
        return [model.language in languages for model in self.models]

    def _evaluate_keys(
        self, text: CandidateText, bonuses: NDArray[np.float64]
    ) -> list[KeyEvaluation]:
        """Run the cascade on `text`. `bonuses` are nats, of shape [key, language]."""
        all_pairs = np.ones(bonuses.shape, np.bool)
        scores, code_count = self._score_pairs(text, all_pairs, CONFIG.screening_code_count)
        scores += bonuses / code_count
        shortlist_size = max(
            CONFIG.shortlist_size_per_language * len(self.models),
            scores.size // CONFIG.shortlist_divisor,
        )
        min_score = min(np.sort(scores, axis=None)[-shortlist_size:][0], -CONFIG.key_margin)
        is_pair_shortlisted = scores >= min_score

        excerpt_scores, code_count = self._score_pairs(
            text, is_pair_shortlisted, EXCERPT_CODE_COUNT
        )
        excerpt_scores += bonuses / code_count
        is_shortlisted = is_pair_shortlisted.any(axis=1)
        scores[is_shortlisted] = excerpt_scores[is_shortlisted]
        best_scores, best_models = scores.max(axis=1), scores.argmax(axis=1)
        unbiased_scores = best_scores - bonuses[np.arange(len(scores)), best_models] / code_count
        evaluations = [
            KeyEvaluation(key_id, text, self.models[model_index], score)
            for key_id, (model_index, score) in enumerate(
                zip(best_models.tolist(), unbiased_scores.tolist(), strict=True)
            )
        ]

        ranked_keys = np.argsort(np.where(is_shortlisted, -best_scores, np.inf), kind="stable")
        min_score = min(best_scores[ranked_keys[0]], 0) - CONFIG.key_margin
        failure_count = 0
        for key_id in ranked_keys[: np.count_nonzero(is_shortlisted)].tolist():
            score = best_scores[key_id]
            if score < min_score or (failure_count >= CONFIG.max_failure_count and score < 0):
                break
            ranked_models = np.argsort(-scores[key_id], kind="stable")[: CONFIG.max_language_count]
            bonus_by_model = {
                self.models[model_index]: bonuses[key_id, model_index]
                for model_index in ranked_models.tolist()
                if scores[key_id, model_index] >= score - CONFIG.language_margin / code_count
            }
            evaluations[key_id] = self._test_key(text, key_id, bonus_by_model)
            failure_count += not evaluations[key_id].opens
        return evaluations

    def _score_pairs(
        self, text: CandidateText, is_selected: NDArray[np.bool], max_code_count: int
    ) -> tuple[NDArray[np.float64], float]:
        """Return trigram scores in nats for each code, and the number of codes that were scored.

        `is_selected` and the scores have shape [key, language]. An unselected pair scores -inf.
        """
        lattice, key_index = text.sample_lattice, self.key_index
        windows = select_windows(lattice.unit_count, max_code_count * text.units_per_code)
        null_cost = np.diff(lattice.cumulative_null_costs[windows]).sum()
        code_count = float(np.diff(windows).sum() / text.units_per_code)
        scores = np.full(is_selected.shape, -np.inf)
        for beam_width, has_width in (
            (beam_search.VITERBI_WIDTH, ~key_index.is_polyphonic),
            (CONFIG.polyphonic_beam_width, key_index.is_polyphonic),
        ):
            buffers = beam_search.create_buffers(lattice.unit_count, beam_width)
            for model_index in np.flatnonzero(is_selected[has_width].any(axis=0)).tolist():
                key_ids = np.flatnonzero(is_selected[:, model_index] & has_width)
                shape = len(key_ids), len(windows)
                tasks = np.full((*shape, 4), beam_search.INITIAL_STATE, np.int64)
                tasks[:, :, 0], tasks[:, :, 1:3] = key_ids[:, None], windows
                costs = np.empty(shape)
                beam_search.compute_task_costs(
                    self._trigram_scorers[model_index],
                    key_index.options,
                    lattice,
                    buffers,
                    tasks.reshape(-1, 4),
                    beam_search.DEFAULT_PENALTIES,
                    costs.reshape(-1),
                )
                scores[key_ids, model_index] = (null_cost - costs.sum(axis=1)) / code_count
        return scores, code_count

    def _test_key(
        self, text: CandidateText, key_id: int, bonus_by_model: dict[LanguageModel, float]
    ) -> KeyEvaluation:
        """Test one key in the best language of `bonus_by_model`, whose values are nats."""
        lattice, options = text.sample_lattice, self.key_index.options
        results = {
            model: beam_search.search_lattice(
                self.get_scorer(model), options, lattice, key_id, CONFIG.test_beam_width
            )
            for model in bonus_by_model
        }
        model = min(results, key=lambda model: results[model].cost - bonus_by_model[model])
        log_ratio = float(lattice.cumulative_null_costs[-1] - results[model].cost)
        score = log_ratio * text.units_per_code / lattice.unit_count
        test = LikelihoodRatioTest(self.key_index, key_id, lattice, results[model].best_path)
        evidence = self._compute_evidence(test, model)
        if not evidence.is_significant:
            values = self._list_path_values(key_id, results[model].best_path)
            if len(values) - values.count(None) >= MIN_DECODED_FRACTION * len(values):
                evidence = evidence._replace(has_word_order=has_word_order(values, model))
        return KeyEvaluation(key_id, text, model, score, evidence)

    def _list_path_values(self, key_id: int, path: NDArray[np.void]) -> list[str | None]:
        """Return the first value of the code of each edge of `path`, or None if it is unknown."""
        key_index = self.key_index
        values_by_code = key_index.keys[key_id].values
        codes = (key_index.codes[code_id] for code_id in key_index.options.code_ids[path["option"]])
        values = (
            UNKNOWN if option == beam_search.SKIP else values_by_code.get(code, (UNKNOWN,))[0]
            for option, code in zip(path["option"].tolist(), codes, strict=True)
        )
        return [None if value in (UNKNOWN, DOUBLE, DELETE) else value for value in values]

    def _compute_evidence(self, test: LikelihoodRatioTest, model: LanguageModel) -> Evidence:
        """Run `test`. The word model is slow to build and load, so it decides only close cases."""
        scorer = self.get_scorer(model)
        error_free = test.compute_evidence(scorer)
        if error_free.is_significant or error_free.decoded_fraction < MIN_DECODED_FRACTION:
            return error_free
        with_errors = test.compute_evidence(scorer, CONFIG.retest_error_rate)
        rejection_threshold = -MIN_LOG_RATIO - MIN_LOG_RATIO_PER_CODE * error_free.code_count
        if max(error_free.log_ratio, with_errors.log_ratio) < rejection_threshold:
            return with_errors
        word_scorer = self.get_scorer(model, use_word_model=True)
        return test.compute_evidence(word_scorer, test.estimate_error_rate(word_scorer))


def _list_key_languages(key: Key) -> list[str]:
    """Return the languages that the headers of `key` name."""
    return Document(key.name, "", True, key.headers, (), ()).languages
