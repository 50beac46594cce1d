"""Finds the tokens that look like the scribe's errors, by a noisy-channel model.

Where the language model is surprised, each single correction is scored in its context: another
letter, the value of a code that differs in one symbol, a token too many, or a letter left out.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.decoding.key_index import MIN_WORD_LENGTH, KeyIndex, ValueRole
from decifra.decoding.results import Decipherment
from decifra.documents import Separator
from decifra.keys import NULL, SPACE, Entry, Key
from decifra.models.boundary_costs import HIDDEN_SPACES
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.model import LanguageModel
from decifra.models.word_boundary_beam import create_trellis, score_trellis


@dataclass(frozen=True)
class ScribalErrorConfig:
    """The tuning constants of `find_scribal_errors`."""

    # The prior probabilities, for one token, of each kind of error.
    similar_code_rate: float = 0.004
    other_letter_rate: float = 0.004
    surplus_token_rate: float = 0.001
    omitted_letter_rate: float = 0.0003
    # Scales the model's costs, which overstate how rare a writer's own spellings are.
    model_weight: float = 0.8
    # Nats for each letter that a correction removes. A key lists the words that its users need,
    # so they are more probable than the model thinks, and dropping one gains less than it seems.
    removed_letter_cost: float = 1.0
    # A token is flagged if it is wrong with at least this posterior probability.
    min_probability: float = 0.4
    # Corrections are tried only if this many tokens, from the suspect on, cost that many nats.
    screening_length: int = 4
    min_screening_cost: float = 11.0
    # Tokens on each side of a suspect that are scored with it.
    context_length: int = 10
    # Corrections within this many tokens are rival explanations of one error.
    rival_distance: int = 3
    # Letters that are rarer in the language are never proposed.
    min_letter_frequency: float = 0.0005
    max_similar_values: int = 40
    # Nats for reading across a word space that the cipher shows.
    ignored_space_cost: float = 3.0


CONFIG = ScribalErrorConfig()


class ScribalError(NamedTuple):
    """A token with its likely correction. The fields are those of the JSON."""

    token: int  # its index
    line: int
    symbol: str
    value: str
    correction: str  # "" if the token is one too many
    probability: float  # that this correction is right


class _Suspect(NamedTuple):
    """The odds of a token's corrections against the text as it stands."""

    position: int  # among the tokens that have letters
    correction: str
    odds: float  # of `correction`, which is the best one
    total_odds: float


def find_scribal_errors(result: Decipherment, model: LanguageModel) -> list[ScribalError]:
    """Return the likely errors of `result` in reading order. Names and emendations have none."""
    text = _ScoredText(result, model)
    suspects = {
        position: text.evaluate_corrections(position) for position in text.screen_positions()
    }
    errors = []
    for position, suspect in suspects.items():
        nearby = range(position - CONFIG.rival_distance, position + CONFIG.rival_distance + 1)
        rivals = [suspects[other] for other in nearby if other in suspects]
        # Rivals that give the same letters, such as either half of a double letter, add up.
        context = range(max(0, nearby.start), min(nearby.stop, len(text.values)))
        corrected_text = text.join_values(context, suspect)
        odds = sum(
            rival.odds for rival in rivals if text.join_values(context, rival) == corrected_text
        )
        total_odds = 1 + sum(rival.total_odds for rival in rivals)
        probability = odds / total_odds
        # A token may clearly be wrong although several corrections would mend it.
        error_probability = (odds + suspect.total_odds - suspect.odds) / total_odds
        is_best = suspect is max(rivals, key=lambda rival: rival.total_odds)
        if is_best and error_probability >= CONFIG.min_probability:
            index = text.token_indices[position]
            token = result.ciphertext.tokens[index]
            value, correction = text.values[position], suspect.correction
            errors.append(
                ScribalError(
                    index, token.line, token.symbol, value, correction, round(probability, 2)
                )
            )
    return errors


class _ScoredText:
    """The tokens of a result that are neither nulls nor spaces, under one language model."""

    def __init__(self, result: Decipherment, model: LanguageModel) -> None:
        self._result = result
        self.token_indices, self._separators = _list_scored_tokens(result)
        self.values = [result.tokens[index].value or NULL for index in self.token_indices]
        frequencies = model.letter_frequencies[1:].tolist()  # Index 0 is the word space.
        letters = [
            letter
            for frequency, letter in sorted(zip(frequencies, model.alphabet.letters, strict=True))
            if frequency >= CONFIG.min_letter_frequency
        ]
        self._values_by_pattern = _index_similar_codes(result.build_key().entries)
        similar_values = (value for group in self._values_by_pattern.values() for value in group)
        all_values = dict.fromkeys([*letters, *self.values, *similar_values])
        key_index = KeyIndex([Key.from_mapping({"0": all_values})])
        self._ids = {value: key_index.get_value_ids(value)[0] for value in all_values}
        self._ids[NULL] = ValueRole.NULL
        # Of letters that the model does not tell apart, such as u and v, the commonest is kept.
        self._letters = list({self._ids[letter]: letter for letter in letters}.values())
        boundary_costs = list(HIDDEN_SPACES)
        boundary_costs[Separator.GAP] = CONFIG.ignored_space_cost, 0.0
        nodes = model.get_best_automaton(True)
        self._scorer = key_index.create_scorer(model, nodes, tuple(boundary_costs))
        self._identity_key = np.arange(len(key_index.spellings), dtype=np.int32)
        self._value_ids = np.fromiter(map(self._get_token_value_id, self.token_indices), np.int32)

    def screen_positions(self) -> list[int]:
        """Return the positions at which the text is improbable enough to hold an error."""
        if not self.values:
            return []
        costs = self._compute_costs(self._value_ids, self._separators)
        window = np.ones(CONFIG.screening_length)
        following_costs = np.convolve(costs, window)[CONFIG.screening_length - 1 :]
        is_suspect = following_costs >= CONFIG.min_screening_cost
        return [
            position
            for position in np.flatnonzero(
                is_suspect & (self._value_ids >= ValueRole.TEXT)
            ).tolist()
            if self._result.sources[self.token_indices[position]] != "emendation"
        ]

    def evaluate_corrections(self, position: int) -> _Suspect:
        """Score each correction of the token at `position` in a window around it."""
        priors = self._compute_priors(position)
        start, end = max(0, position - CONFIG.context_length), position + CONFIG.context_length + 1
        center = position - start
        # Each row is the window with one correction, and a further column for an omitted letter.
        window_ids = np.insert(self._value_ids[start:end], center + 1, ValueRole.NULL)
        separators = np.insert(self._separators[start:end], center + 1, Separator.NONE)
        separators[0] = Separator.BREAK
        rows = np.tile(window_ids, (len(priors) + 1, 1))
        rows[1:, center : center + 2] = [[self._ids[value] for value in pair] for pair in priors]
        token_costs = self._compute_costs(rows.ravel(), np.tile(separators, len(rows)))
        costs = token_costs.reshape(rows.shape).sum(axis=1)
        odds = np.exp(CONFIG.model_weight * (costs[0] - costs[1:])) * list(priors.values())
        correction = "".join(list(priors)[int(odds.argmax())])
        return _Suspect(position, correction, float(odds.max()), float(odds.sum()))

    def join_values(self, positions: range, suspect: _Suspect) -> str:
        """Return the values at `positions`, with the correction of `suspect`."""
        return "".join(
            suspect.correction if position == suspect.position else self.values[position]
            for position in positions
        )

    def _get_token_value_id(self, index: int) -> int:
        value = self._result.tokens[index].value
        if value is None:
            return ValueRole.UNKNOWN
        return ValueRole.NAME if index in self._result.names else self._ids[value]

    def _compute_priors(self, position: int) -> dict[tuple[str, str], float]:
        """Return the prior odds of each correction: the intended value, and a letter after it."""
        value, letter_count = self.values[position], len(self._letters)
        code = self._result.ciphertext.tokens[self.token_indices[position]].code
        similar_values = [
            similar_value
            for pattern in _list_patterns(code)
            for similar_value in self._values_by_pattern.get(pattern, ())
        ][: CONFIG.max_similar_values]
        priors: defaultdict[tuple[str, str], float] = defaultdict(float)
        priors[NULL, NULL] = CONFIG.surplus_token_rate / letter_count
        for letter in self._letters:
            priors[letter, NULL] += CONFIG.other_letter_rate / letter_count
            priors[value, letter] += CONFIG.omitted_letter_rate
        for similar_value in similar_values:
            priors[similar_value, NULL] += CONFIG.similar_code_rate / len(similar_values)
        return {
            pair: prior * math.exp(-CONFIG.removed_letter_cost * _count_removed(value, pair[0]))
            for pair, prior in priors.items()
            if pair[1] or self._ids[pair[0]] != self._ids[value]
        }

    def _compute_costs(
        self, value_ids: NDArray[np.int32], separators: NDArray[np.uint8]
    ) -> NDArray[np.float64]:
        """Return the nats that each of `value_ids` adds to the cost of the sequence."""
        trellis = create_trellis(value_ids, separators)
        score_trellis(self._scorer, trellis, self._identity_key)
        return trellis.costs / COST_PER_NAT


def _list_scored_tokens(result: Decipherment) -> tuple[list[int], NDArray[np.uint8]]:
    """Return the indices of the tokens that are not nulls or spaces, and the separator of each."""
    indices, separators, separator = [], [], Separator.NONE
    reading_order = result.order_for_reading(range(len(result.tokens)))
    for token, index in zip(result.ciphertext.tokens, reading_order, strict=True):
        value = result.tokens[index].value
        if token.separator is Separator.BREAK:
            separator = Separator.BREAK
        elif value == SPACE or (token.separator is Separator.GAP and result.word_starts[index]):
            separator = max(separator, Separator.GAP)
        if value not in (NULL, SPACE):
            indices.append(index)
            separators.append(separator)
            separator = Separator.NONE
    return indices, np.array(separators, np.uint8)


def _count_removed(value: str, correction: str) -> int:
    """Return by how many letters a `correction` shortens `value`, beyond a whole single letter."""
    return max(0, len(value) - max(1, len(correction)))


def _list_patterns(code: str) -> list[tuple[str, str]]:
    """Return what precedes and follows each symbol of `code`, unless it has only one."""
    return [(code[:index], code[index + 1 :]) for index in range(len(code))] if code[1:] else []


def _index_similar_codes(entries: Iterable[Entry]) -> dict[tuple[str, str], list[str]]:
    """Return the letters and syllables of the codes that match each result of `_list_patterns`."""
    values_by_pattern = defaultdict(list)
    for entry in entries:
        if entry.value.isalpha() and len(entry.value) < MIN_WORD_LENGTH:
            for pattern in _list_patterns(entry.code):
                values_by_pattern[pattern].append(entry.value.lower())
    return dict(values_by_pattern)
