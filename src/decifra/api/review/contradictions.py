"""Reports the given values that the text contradicts. They stay in the reading."""

from dataclasses import replace

from decifra.api.review.given_key import apply_given_key
from decifra.api.review.part_search import PartSearch, Reading
from decifra.api.review.verdicts import judge_tokens
from decifra.api.solution import KeyContradiction, Solution
from decifra.api.solution_notes import describe_contradictions
from decifra.decoding.normalization import normalize_value
from decifra.fit.contradictions import find_better_values
from decifra.keys import NULL

_CONTRADICTED_CONFIDENCE = 0.1  # The most that a token of a contradicted value keeps.


def report_contradictions(reading: Reading, search: PartSearch) -> Solution:
    """Return the solution with each given value that the text contradicts kept and reported.

    A wrong value also misleads the search on the other codes. So the text is solved again without
    the suspect values, which confirms or clears them, and they are then put back.
    """
    solution = reading.solution
    if not search.hints.pins and not search.options.key:
        return solution
    values = [token.value for token in solution.tokens]
    indices_by_code = _index_given_codes(solution)
    better_values = dict(find_better_values(values, indices_by_code, reading.model))
    contradictions, result = list(solution.contradictions), solution
    if better_values:
        free_search = search.release_codes(better_values)
        check = free_search.solve_text(solution.ciphertext, None, solution.key | better_values)
        check = check and apply_given_key(check, free_search)
        if check and check.solution.verdict != "unsolved":
            result = check.solution
        elif solution.verdict == "unsolved":
            return solution
    tokens, sources = list(result.tokens), list(result.sources)
    for code, better_value in better_values.items():
        indices = indices_by_code[code]
        value = values[indices[0]] or NULL
        found = better_value if result is solution else result.tokens[indices[0]].value
        is_contradicted = found is not None and normalize_value(found) != normalize_value(value)
        if found is not None and is_contradicted:
            contradictions.append(KeyContradiction(code, value, found, len(indices)))
        for index in indices:
            confidence = max(tokens[index].confidence, solution.tokens[index].confidence)
            if is_contradicted:
                confidence = min(confidence, _CONTRADICTED_CONFIDENCE)
            tokens[index] = solution.tokens[index]._replace(confidence=confidence)
            sources[index] = solution.sources[index]
    if not contradictions:
        return solution
    return replace(
        result,
        tokens=tokens,
        sources=sources,
        key=result.key | {code: solution.key[code] for code in better_values},
        key_sources={
            **result.key_sources,
            **{code: solution.key_sources[code] for code in better_values},
        },
        given_codes=result.given_codes.union(better_values),
        verdict=judge_tokens(tokens, result.verdict),
        contradictions=contradictions,
        notes=[*result.notes, *describe_contradictions(contradictions)],
    )


def _index_given_codes(solution: Solution) -> dict[str, list[int]]:
    """Return the token indices of each code that was given one value, which is not a name."""
    indices_by_code: dict[str, list[int]] = {}
    for index, token in enumerate(solution.ciphertext.tokens):
        is_given = token.code in solution.given_codes and index not in solution.names
        if is_given and solution.tokens[index].value is not None and token.code in solution.key:
            indices_by_code.setdefault(token.code, []).append(index)
    return {
        code: indices
        for code, indices in indices_by_code.items()
        if len({solution.tokens[index].value for index in indices}) == 1
    }
