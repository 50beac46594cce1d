"""Answer the thesis's three questions, and whether a cipher can be dated, from solver scores."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from decifra.study.scores import ScoreArray, SolverScores, estimate_mean
from decifra.study.settings import ALL_PERIODS, MODERN, OWN_PERIOD


class Finding(NamedTuple):
    """A research question, with one sentence for each comparison that answers it."""

    question: str
    answers: list[str]


def derive_findings(scores: SolverScores) -> list[Finding]:
    """Return the findings, without the questions that the study's models cannot answer."""
    answers_by_question = {
        "Do historical models beat a modern one?": _compare_with_modern(scores),
        "Does the cipher's own period help?": _compare_periods(scores),
        "Do longer n-grams help?": _compare_orders(scores),
        "Can the model that fits best date a cipher?": _evaluate_dating(scores),
    }
    findings = (
        Finding(question, list(filter(None, answers)))
        for question, answers in answers_by_question.items()
    )
    return [finding for finding in findings if finding.answers]


def _compare_with_modern(scores: SolverScores) -> Iterator[str]:
    modern_accuracy = scores.select_model_accuracy(MODERN)
    for label, model_name in (("Own period", OWN_PERIOD), ("All periods", ALL_PERIODS)):
        accuracy = scores.select_model_accuracy(model_name)
        yield _format_comparison(scores, label, accuracy, "modern", modern_accuracy)


def _compare_periods(scores: SolverScores) -> Iterator[str]:
    own_accuracy = scores.select_model_accuracy(OWN_PERIOD)
    baselines = {
        "its neighbours": scores.select_accuracy_by_distance(1, 1),
        "those further off": scores.select_accuracy_by_distance(2, len(scores.period_names)),
        "all periods": scores.select_model_accuracy(ALL_PERIODS),
        "the merged period around its middle": _select_merged_accuracy(scores),
    }
    for label, accuracy in baselines.items():
        yield _format_comparison(scores, "Own period", own_accuracy, label, accuracy)


def _select_merged_accuracy(scores: SolverScores) -> ScoreArray:
    """Return the accuracy (cipher, order) of the merged model that covers each period's middle."""
    settings = scores.design.settings
    accuracy = np.full((len(scores.ciphers), len(settings.orders)), np.nan)
    for period, years in settings.periods.items():
        middle_year, mask = sum(years) / 2, scores.select_ciphers(period=period)
        for model_name, (first_year, last_year) in settings.merged.items():
            if model_name != MODERN and first_year <= middle_year < last_year + 1:
                accuracy[mask] = scores.select_model_accuracy(model_name)[mask]
    return accuracy


def _compare_orders(scores: SolverScores) -> Iterator[str]:
    """Compare consecutive orders, of the own period's model if it attacks, or else of all."""
    accuracy, qualifier = scores.select_model_accuracy(OWN_PERIOD), " of the own period"
    if np.isnan(accuracy).all():
        accuracy, qualifier = scores.accuracy, ""
    orders = scores.design.settings.orders
    for lower_order, higher_order in pairwise(sorted(orders)):
        yield _format_comparison(
            scores,
            f"{higher_order}-grams{qualifier}",
            accuracy[..., orders.index(higher_order)],
            f"{lower_order}-grams",
            accuracy[..., orders.index(lower_order)],
        )


def _evaluate_dating(scores: SolverScores) -> Iterator[str]:
    if scores.predicted_period_indices is not None and scores.ciphers:
        errors = np.abs(scores.predicted_period_indices - scores.period_indices)
        exact, near = (
            estimate_mean(np.where(errors <= max_error, 100.0, 0.0), scores.document_ids)
            for max_error in (0, 1)
        )
        yield f"The right period for {exact:.1f}% of the ciphers; at most one off for {near:.1f}%."


def _format_comparison(
    scores: SolverScores,
    label: str,
    accuracy: ScoreArray,
    baseline_label: str,
    baseline_accuracy: ScoreArray,
) -> str:
    """Return a paired comparison on the attacks that both sides have, or "" if there are none."""
    differences = accuracy - baseline_accuracy
    difference = estimate_mean(differences, scores.document_ids)
    if not difference.cipher_count:
        return ""
    mean, baseline_mean = (
        estimate_mean(np.where(np.isnan(differences), np.nan, values)).mean
        for values in (accuracy, baseline_accuracy)
    )
    verdict = "no clear difference"
    if abs(difference.mean) > difference.margin:
        verdict = "better" if difference.mean > 0 else "worse"
    return (
        f"{label} {mean:.1f}%, {baseline_label} {baseline_mean:.1f}%: "
        f"{verdict} ({difference:+.1f})."
    )
