"""The mapping from a key's evidence to its confidence, and from confidences to the verdict."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from decifra.search.protocols import Evidence, Verdict


@dataclass(frozen=True)
class CalibrationConfig:
    """The thresholds of the verdict, and the logistic model of a key's confidence.

    `python -m benchmarks.verdict_fit` refits the first three fields on generated ciphers.
    """

    intercept: float = 1.45
    evidence_slope: float = 1.47
    """The coefficient of `compute_evidence_feature`."""
    flexible_key_penalty: float = 1.4
    """Subtracted for a kind of key with so many possible values that wrong ones fit too."""

    max_chance_log_ratio: float = 6.0
    """Nats that a wrong key may save on a short text, in the most favourable of many languages."""
    evidence_scale: float = 10.0
    """The evidence feature is linear up to about 1 / evidence_scale nats per token."""
    min_token_count: int = 100
    """A shorter text counts as this long, so that its evidence per token is not overrated."""
    min_log_ratio_per_token: float = 0.33
    """No natural language saves as few nats per token as this."""
    log_ratio_softness: float = 0.06
    """The width, in nats per token, of the soft threshold at `min_log_ratio_per_token`."""

    solved_accuracy: float = 0.9
    """The expected fraction of right tokens for the verdict "solved"."""
    partial_accuracy: float = 0.35
    """The same for the verdict "partial"."""
    max_unknown_fraction: float = 0.08
    """Unknown tokens up to this fraction of the text count neither as right nor as wrong."""


CALIBRATION = CalibrationConfig()


def compute_evidence_feature(evidence: Evidence, config: CalibrationConfig = CALIBRATION) -> float:
    """Return the evidence beyond chance per token, compressed for the logistic model."""
    excess_ratio = evidence.log_likelihood_ratio - config.max_chance_log_ratio
    token_count = max(evidence.token_count, config.min_token_count)
    return math.asinh(config.evidence_scale * excess_ratio / token_count)


def compute_language_probability(
    evidence: Evidence, config: CalibrationConfig = CALIBRATION
) -> float:
    """Return the probability that a plaintext with this `evidence` is natural language."""
    excess_ratio = evidence.log_ratio_per_token - config.min_log_ratio_per_token
    return _compute_sigmoid(excess_ratio / config.log_ratio_softness)


def estimate_key_confidence(
    evidence: Evidence, is_flexible_key: bool, config: CalibrationConfig = CALIBRATION
) -> float:
    """Return the expected accuracy of the tokens whose values have no close alternative."""
    log_odds = (
        config.intercept
        + config.evidence_slope * compute_evidence_feature(evidence, config)
        - config.flexible_key_penalty * is_flexible_key
    )
    return compute_language_probability(evidence, config) * _compute_sigmoid(log_odds)


def decide_verdict(
    token_confidences: NDArray[np.float64],
    is_known: NDArray[np.bool],
    key_confidence: float,
    evidence: Evidence,
    config: CalibrationConfig = CALIBRATION,
) -> Verdict:
    """Return the verdict for the expected fraction of right tokens.

    Both arrays have shape (token_count,); `is_known` is false where a token has no value.
    `key_confidence` caps the expectation, so that pins alone cannot make a text solved.
    """
    if not evidence.log_likelihood_ratio > config.max_chance_log_ratio:
        return "unsolved"
    return decide_text_verdict(token_confidences, is_known, key_confidence, config)


def decide_text_verdict(
    token_confidences: NDArray[np.float64],
    is_known: NDArray[np.bool],
    max_accuracy: float = 1.0,
    config: CalibrationConfig = CALIBRATION,
) -> Verdict:
    """Return the verdict on some of the tokens of a key that beats chance."""
    counted_tokens = max(int(is_known.sum()), (1 - config.max_unknown_fraction) * len(is_known))
    expected_accuracy = min(float(token_confidences @ is_known) / counted_tokens, max_accuracy)
    if expected_accuracy >= config.solved_accuracy:
        return "solved"
    return "partial" if expected_accuracy >= config.partial_accuracy else "unsolved"


def _compute_sigmoid(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2
