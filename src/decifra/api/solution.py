"""The result of `solve`, and its progress reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple, Self

from decifra.api.misfit_spans import MisfitSpan
from decifra.api.results import DisplayableDecipherment
from decifra.ciphers.substitution.encoded_ciphertext import UNREAD_CODE
from decifra.decoding.results import LOW_CONFIDENCE_THRESHOLD, TokenValue
from decifra.documents import Ciphertext
from decifra.keys import Key
from decifra.search.budget import SearchBudget
from decifra.search.candidate import Candidate
from decifra.search.protocols import Verdict
lazy from decifra.ciphers.common.keys import FamilyKey
lazy from decifra.ciphers.substitution.confidence import KeyAssessment
lazy from decifra.ciphers.substitution.problem import SubstitutionCandidate

type SolutionKey = dict[str, str | list[str] | None]
type Alternatives = dict[str, list[tuple[str | None, float]]]

_MIN_ALTERNATIVE_PROBABILITY = 0.01
_PROBABILITY_DECIMALS = 4
_SECONDS_DECIMALS = 5
_MIN_PINNED_FRACTION = 0.25  # Of the tokens of an unsolved text, for its pins to be a reading.


class KeyContradiction(NamedTuple):
    """A given entry or pin that the text contradicts."""

    code: str
    value: str  # As it was given.
    found: str  # The value that the text calls for.
    token_count: int
    is_replaced: bool = False  # True only for an entry that the key marks as doubtful.


@dataclass(frozen=True)
class Solution(DisplayableDecipherment):
    """The best key that the search found for one text, with the plaintext that it gives."""

    DEFAULT_SOURCE = "search"

    key: SolutionKey = field(repr=False)
    alternatives: Alternatives = field(repr=False)
    """For each symbol, its (value, probability) pairs, the most probable first."""
    model: str
    verdict: Verdict
    notes: list[str]
    """What was found; or, if unsolved, what was tried and what could help."""
    search_seconds: float
    steps: int
    cut_short: bool
    """Whether the time limit or `cancel` ended the search."""
    misfit_spans: Sequence[MisfitSpan] = field(default=(), kw_only=True)
    """The tokens that `key` does not read, which are unread or have a key of their own."""
    shares_key: bool = field(default=True, kw_only=True)
    """False if this is one of several texts, and the key of the others does not fit it."""
    contradictions: Sequence[KeyContradiction] = field(default=(), kw_only=True)
    given_codes: frozenset[str] = field(default=frozenset(), repr=False, kw_only=True)
    """The codes whose values the user gave. Their sources may be those that a key file records."""
    family: str = field(default="substitution", kw_only=True)
    family_key: FamilyKey | None = field(default=None, repr=False, kw_only=True)
    """The key of any other family in its own form. `key` then only lists each symbol's values."""

    @property
    def is_given(self) -> list[bool]:
        """Whether the user gave the value of each token."""
        return [token.code in self.given_codes for token in self.ciphertext.tokens]

    @property
    def has_given_reading(self) -> bool:
        """Whether a key or enough pins give a reading, even if the search has failed."""
        sources = list(compress(self.sources, self.is_given)) if self.given_codes else []
        has_key = not {"pin", "plaintext"}.issuperset(sources)
        return has_key or len(sources) >= _MIN_PINNED_FRACTION * len(self.tokens)

    @property
    def reading(self) -> str:
        """The plaintext in words and lines. If it is unsolved, only the given values are shown."""
        if self.verdict != "unsolved":
            return self.format_reading()
        if not self.has_given_reading:
            return ""
        tokens = [
            token if is_given else token._replace(value=None)
            for token, is_given in zip(self.tokens, self.is_given, strict=True)
        ]
        return replace(self, tokens=tokens).format_reading()

    def build_key(self) -> Key:
        """Return the key that `--save-key` saves. Another family's has its fields as headers."""
        if self.family_key is None:
            return self._mark_doubtful_entries(super().build_key())
        key = self.family_key.build_key()
        # The substitution of a reordered text keeps its names, sources and second values.
        is_reordered_table = bool(key.entries) and self.reading_order is not None
        return replace(super().build_key(), headers=key.headers) if is_reordered_table else key

    def _mark_doubtful_entries(self, key: Key) -> Key:
        """Return `key` with a doubt mark on each value found with a low confidence."""
        doubtful_codes = {
            code
            for code, pairs in self.alternatives.items()
            if code not in self.given_codes
            and sum(chance for value, chance in pairs if value in key.values.get(code, ()))
            < LOW_CONFIDENCE_THRESHOLD
            and self.key.get(code) is not None
        }
        entries = (
            entry._replace(is_uncertain=True) if entry.code in doubtful_codes else entry
            for entry in key.entries
        )
        return replace(key, entries=tuple(entries))

    def to_json(self) -> dict[str, Any]:
        """Return the object that `decifra solve --json` prints."""
        names = ("key", "family", "model", "verdict", "search_seconds", "notes", "shares_key")
        return (
            super().to_json()
            | {name: getattr(self, name) for name in names}
            | {"family_key": self.family_key and self.family_key.to_json()}
            | {"misfit_spans": [span._asdict() for span in self.misfit_spans]}
            | {"contradictions": [item._asdict() for item in self.contradictions]}
        )


@dataclass(frozen=True)
class Progress:
    """The best key so far, which is reported each time that it improves."""

    seconds: float
    steps: int
    language: str
    """The code of the language in which the key reads the text."""
    _decrypt_tokens: Callable[[], list[str | None]] = field(repr=False)
    _list_ordered_values: Callable[[], list[str | None]] = field(repr=False)

    @classmethod
    def from_candidate(cls, budget: SearchBudget, candidate: Candidate[Any]) -> Self:
        """Create the report for a key that leaves the tokens in their order."""
        problem = candidate.problem
        decrypt_tokens = partial(problem.decrypt_tokens, candidate)
        language = problem.model.language
        return cls(
            budget.elapsed_seconds, budget.step_count, language, decrypt_tokens, decrypt_tokens
        )

    @property
    def values(self) -> list[str | None]:
        """The plaintext value of each token."""
        return self._decrypt_tokens()

    @property
    def plaintext(self) -> str:
        """The values joined in reading order, with "?" for an unknown one."""
        return "".join("?" if value is None else value for value in self._list_ordered_values())


def create_solutions(
    assessment: KeyAssessment,
    file_names: Sequence[str],
    texts: Sequence[Ciphertext],
    budget: SearchBudget,
    notes: Sequence[str],
) -> list[Solution]:
    """Return a solution for each of `texts`, which the assessed ciphertext joins in this order."""
    candidate, problem = assessment.candidate, assessment.candidate.problem
    values = problem.decrypt_tokens(candidate)
    confidences = assessment.token_confidences.round(_PROBABILITY_DECIMALS).tolist()
    key, alternatives = _create_solution_key(candidate), list_alternatives(assessment)
    solutions, end = [], 0
    for file_name, text in zip(file_names, texts, strict=True):
        start, end = end, end + len(text.tokens)
        symbols = (token.symbol for token in text.tokens)
        solution = Solution(
            file=file_name,
            tokens=list(
                map(TokenValue, symbols, values[start:end], confidences[start:end], strict=True)
            ),
            language=problem.model.language,
            ciphertext=text,
            word_starts=assessment.word_starts[start:end].tolist(),
            key=key,
            key_sources=dict.fromkeys(key, "search"),
            alternatives=alternatives,
            model=problem.model.name,
            verdict=assessment.verdict,
            notes=list(notes),
            search_seconds=0.0,
            steps=budget.step_count,
            cut_short=budget.should_stop(),
        )
        solutions.append(solution)
    # The time is read last, so that it includes the building of the solutions.
    measurements = measure_search(budget)
    return [replace(solution, **measurements) for solution in solutions]


def measure_search(budget: SearchBudget) -> dict[str, Any]:
    """Return the fields of a `Solution` that say how much of `budget` has been used."""
    seconds = round(budget.elapsed_seconds + budget.reading_seconds, _SECONDS_DECIMALS)
    return {"search_seconds": seconds, "steps": budget.step_count}


def _create_solution_key(candidate: SubstitutionCandidate) -> SolutionKey:
    """Return each code's value, or the list of its known values if it is a polyphone."""
    values_by_code: dict[str, list[str | None]] = {}
    pairs = zip(candidate.problem.ciphertext.codes, candidate.get_symbol_values(), strict=True)
    for code, value in dict.fromkeys(pairs):
        values_by_code.setdefault(code, []).append(value)
    return {
        code: values[0] if len(values) == 1 else [value for value in values if value is not None]
        for code, values in values_by_code.items()
        if code != UNREAD_CODE
    }


def list_alternatives(assessment: KeyAssessment) -> Alternatives:
    """Return each code's probable values. The parts of a polyphone are weighted by their tokens."""
    candidate, probabilities = assessment.candidate, assessment.value_probabilities
    ciphertext = candidate.problem.ciphertext
    unsplit = ciphertext.unsplit
    code_token_counts = dict(zip(unsplit.codes, unsplit.token_counts.tolist(), strict=True))
    by_code: dict[str, dict[str | None, float]] = {code: {} for code in ciphertext.codes}
    is_listed = probabilities >= _MIN_ALTERNATIVE_PROBABILITY
    for symbol, index in zip(*is_listed.nonzero(), strict=True):
        code, value = ciphertext.codes[symbol], candidate.vocabulary.texts[index]
        expected_count = probabilities[symbol, index] * ciphertext.token_counts[symbol]
        probability = by_code[code].get(value, 0) + float(expected_count / code_token_counts[code])
        by_code[code][value] = round(probability, _PROBABILITY_DECIMALS)
    return {
        code: sorted(by_value.items(), key=lambda pair: -pair[1])
        for code, by_value in by_code.items()
        if code != UNREAD_CODE
    }
