"""Finds the codes whose contexts call for another value than the one that they were given."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from decifra.fit.token_scores import DEFAULT_ORDER, compute_robust_scores
from decifra.keys import NULL
from decifra.models.model import LanguageModel
from decifra.text.normalization import get_base_letter

# Scribes write the letters of each group for one another, so the model's choice contradicts none.
_INTERCHANGEABLE_LETTERS = ("uvw", "ijy", "ckq", "csz")


@dataclass(frozen=True)
class ContradictionConfig:
    """The constants of the test. Scores and gains are in nats."""

    outlier_rate: float = 0.03
    """It is low, because a wrong value shows in just the scores that this limits."""
    max_suspect_score: float = 0.1
    """A code is tested only if its tokens and their successors score less than this on average."""
    max_suspect_count: int = 40
    max_context_count: int = 40
    """The tokens of a code that are tested."""
    min_gain: float = 10.0
    min_word_gain: float = 25.0
    """For a value of several letters, which may be a name or an abbreviation."""
    min_gain_per_token: float = 2.0


CONFIG = ContradictionConfig()


def find_better_values(
    values: Sequence[str | None], indices_by_code: Mapping[str, list[int]], model: LanguageModel
) -> Iterator[tuple[str, str]]:
    """Yield each code for which a letter or a null reads far better, with the best such value.

    `indices_by_code` has the indices in `values` of the tokens of each code that is to be tested.
    """
    scores = np.append(compute_robust_scores(values, model, outlier_rate=CONFIG.outlier_rate)[0], 0)
    pair_scores = (scores[:-1] + scores[1:]) / 2
    mean_scores = {code: pair_scores[indices].mean() for code, indices in indices_by_code.items()}
    suspects = [code for code, score in mean_scores.items() if score < CONFIG.max_suspect_score]
    suspects.sort(key=lambda code: mean_scores[code] * len(indices_by_code[code]))
    letters = sorted(set(map(get_base_letter, model.alphabet.letters)))
    for code in suspects[: CONFIG.max_suspect_count]:
        indices = indices_by_code[code][: CONFIG.max_context_count]
        given_value = values[indices[0]]
        candidates = [given_value, NULL, *letters]
        totals = _score_candidates(values, indices, candidates, model)
        best_value, gain = candidates[int(np.argmax(totals))], max(totals) - totals[0]
        min_gain = CONFIG.min_word_gain if len(given_value or "") > 1 else CONFIG.min_gain
        min_gain = max(min_gain, CONFIG.min_gain_per_token * len(indices))
        if gain >= min_gain and not _is_interchangeable(given_value or "", best_value or ""):
            yield code, best_value or NULL


def _score_candidates(
    values: Sequence[str | None],
    indices: list[int],
    candidates: list[str | None],
    model: LanguageModel,
) -> list[float]:
    """Return the total score around the tokens at `indices` if they have each of `candidates`."""
    contexts: list[str | None] = []
    slots = []
    for index in indices:
        contexts += values[max(0, index - DEFAULT_ORDER) : index]
        slots.append(len(contexts))
        contexts += [*values[index : index + DEFAULT_ORDER + 1], None]
    totals = []
    for candidate in candidates:
        for slot in slots:
            contexts[slot] = candidate
        scores, _ = compute_robust_scores(contexts, model, outlier_rate=CONFIG.outlier_rate)
        totals.append(float(scores.sum()))
    return totals


def _is_interchangeable(first: str, second: str) -> bool:
    return len(first) == len(second) == 1 and any(
        get_base_letter(first) in group and second in group for group in _INTERCHANGEABLE_LETTERS
    )
