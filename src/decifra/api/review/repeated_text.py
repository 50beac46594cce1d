"""Limits the confidence in a plaintext that repeats itself to what one copy supports.

Homophones hide the repetition from the search, which then counts every copy as evidence.
"""

from dataclasses import dataclass, replace

import numpy as np

from decifra.api.misfit_spans import scale_confidences
from decifra.api.review.part_search import PartSearch, select_tokens
from decifra.api.review.verdicts import judge_tokens
from decifra.api.solution import Solution
from decifra.fit.repetition import find_copied_tokens
from decifra.keys import NULL, SPACE


@dataclass(frozen=True)
class RepeatedTextConfig:
    """The constants of the check."""

    probe_count: int = 20
    probe_length: int = 7
    min_repeated_probe_count: int = 5
    """A text is examined only if this many of its sampled runs of letters occur again."""
    min_copy_length: int = 6
    """Tokens. It is short, because a wrong key reads the copies slightly differently."""
    max_novel_fraction: float = 0.55
    min_trusted_count: int = 80
    """With fewer new tokens the confidence shrinks as their square, because the search has also
    chosen the homophones to suit its reading."""
    max_novel_count: int = 200
    """So many new tokens settle a key whose homophones are known, so a longer text passes."""


CONFIG = RepeatedTextConfig()


def discount_repetition(solution: Solution, search: PartSearch) -> Solution:
    """Return `solution` with no more confidence than a search on its new tokens alone gives.

    The copies do show which symbols are homophones, so that search has one symbol for each value.
    """
    novel_indices = _find_novel_indices(solution)
    if not novel_indices:
        return solution
    probabilities = _estimate_value_probabilities(solution, novel_indices, search)
    return _limit_confidences(solution, probabilities, len(novel_indices))


def discount_reordered_repetition(solutions: list[Solution]) -> list[Solution]:
    """Return the `solutions` of a substitution with a reordering, discounted if all repeat.

    No search can check one copy of such a text, so only the number of new tokens counts.
    """
    novel_counts = [len(_find_novel_indices(solution)) for solution in solutions]
    trust = _compute_trust(sum(novel_counts))
    if not all(novel_counts) or trust == 1:
        return solutions
    return [
        _limit_confidences(solution, {token.value: trust for token in solution.tokens}, count)
        for solution, count in zip(solutions, novel_counts, strict=True)
    ]


def _find_novel_indices(solution: Solution) -> list[int]:
    """Return the indices of the new tokens, or none if `solution` needs no discount."""
    if solution.verdict == "unsolved" or not _may_repeat(solution.plaintext):
        return []
    values = [token.value for token in solution.tokens]
    order = solution.order_for_reading(range(len(values)))
    indices = np.array([index for index in order if values[index] not in (NULL, SPACE)], np.intp)
    id_by_value = {value: value_id for value_id, value in enumerate(dict.fromkeys(values))}
    value_ids = np.fromiter(map(id_by_value.__getitem__, values), np.intp)[indices]
    novel_indices = indices[~find_copied_tokens(value_ids, CONFIG.min_copy_length)]
    max_count = min(CONFIG.max_novel_count, CONFIG.max_novel_fraction * len(indices))
    if len(novel_indices) > max_count or all(solution.is_given):
        return []
    return list(novel_indices.tolist())


def _compute_trust(novel_count: int) -> float:
    return min(1, novel_count / CONFIG.min_trusted_count) ** 2


def _limit_confidences(
    solution: Solution, probabilities: dict[str | None, float], novel_count: int
) -> Solution:
    """Return `solution` with `probabilities` as the limit for each value that was not given."""
    factors = [
        min(1, probabilities.get(value, 1) / confidence) if confidence and not is_given else 1
        for (_, value, confidence), is_given in zip(solution.tokens, solution.is_given, strict=True)
    ]
    tokens = scale_confidences(solution.tokens, np.array(factors))
    verdict = judge_tokens(tokens, solution.verdict)
    note = (
        f"The text repeats itself, and a repeat is no new evidence: only about {novel_count} of "
        f"its {len(tokens):,} tokens count."
    )
    notes = [*solution.notes, note]
    if verdict == "unsolved":
        notes = [note, "Other text in the same key, a crib or a part of the key would help."]
    alternatives = {
        code: [(value, min(chance, probabilities.get(value, 1))) for value, chance in pairs]
        for code, pairs in solution.alternatives.items()
    }
    return replace(solution, tokens=tokens, verdict=verdict, notes=notes, alternatives=alternatives)


def _may_repeat(plaintext: str) -> bool:
    """Return whether `plaintext` is worth examining. This is far faster than the examination."""
    starts = range(0, len(plaintext), len(plaintext) // CONFIG.probe_count + 1)
    probes = (plaintext[start : start + CONFIG.probe_length] for start in starts)
    return sum(plaintext.count(probe) > 1 for probe in probes) >= CONFIG.min_repeated_probe_count


def _estimate_value_probabilities(
    solution: Solution, novel_indices: list[int], search: PartSearch
) -> dict[str | None, float]:
    """Return the probability of each value that the search found, from the new tokens alone."""
    # Nulls and spaces between new tokens stay, so that they cause no break.
    novel_set = set(novel_indices)
    indices: list[int] = []
    for index, (_, value, _) in enumerate(solution.tokens):
        if index in novel_set or (value in (NULL, SPACE) and index - 1 in indices[-1:]):
            indices.append(index)
    text = select_tokens(solution.ciphertext, np.array(indices))
    code_by_value: dict[str | None, str] = {}
    for position, index in enumerate(indices):
        token, value = text.tokens[position], solution.tokens[index].value
        if value is not None and token.code not in solution.given_codes:
            text.tokens[position] = token._replace(code=code_by_value.setdefault(value, token.code))
    check = search.solve_text(text)
    if check is None:
        return dict.fromkeys(code_by_value, len(novel_indices) / CONFIG.max_novel_count)
    trust = _compute_trust(len(novel_indices))
    return {
        value: trust * dict(check.solution.alternatives.get(code, ())).get(value, 0.0)
        for value, code in code_by_value.items()
    }
