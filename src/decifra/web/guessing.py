"""The alignment of a guessed word with the tokens from the cursor onwards.

It is a shortest path over tokens and letters. A token keeps its value at little cost, and changes
it at a cost that grows with its confidence. Pins and emendations never change.
"""

import heapq
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from decifra.decoding.results import LOW_CONFIDENCE_THRESHOLD
from decifra.errors import DecifraError
from decifra.keys import DOUBLE, NULL
from decifra.reports.interlinear import format_value
from decifra.text.normalization import normalize_text
from decifra.web.project import Project
from decifra.web.state import (
    KeyValues,
    MethodResult,
    ProjectState,
    ProjectText,
    SegmentedText,
    StoredReading,
)

VALUE_SEPARATOR = "|"  # divides a guess into one value for each token

# Costs in nats.
_LETTER_COST = 3.0  # of each letter that the current values do not have
_SYLLABLE_COST = 2.0  # of each letter of a new value after its first
_NULL_COST = 5.0  # of making a token a null
_MIN_PROBABILITY = 0.02  # that a value is right, and that it is wrong
_MAX_VALUE_LENGTH = 24  # letters that a guess assigns to one token
_MAX_TOKENS_PER_LETTER = 8  # a limit on the nulls that a guess spans


class GuessedValue(NamedTuple):
    """The value that a guess gives one token. `code` is None if it is not to be pinned."""

    token_index: int
    value: str
    code: str | None


class _TokenState(NamedTuple):
    """A token as the page shows it before the guess."""

    symbol: str
    code: str | None
    value: str | None  # None if it is unknown
    letters: str | None  # `value` normalized like the guess
    confidence: float | None  # None if the text has no reading
    edit: str | None  # "pinned" or "emended"
    is_context_dependent: bool  # a doubling sign or a polyphone, whose value is not its code's


def align_guess(
    project: Project, state: ProjectState, text: ProjectText, offset: int, words: str
) -> list[GuessedValue]:
    """Return the values that spell `words` from the token at `offset`, or raise `DecifraError`."""
    parts = [_extract_letters(part, state) for part in words.split(VALUE_SEPARATOR)]
    letters = "".join(parts)
    if not letters:
        raise DecifraError(f"A guessed word needs letters, but “{words}” has none.")
    start_index = project.read_model(SegmentedText, text.sheet).find_token_index(offset)
    token_count = max(len(parts), _MAX_TOKENS_PER_LETTER * len(letters))
    tokens = _list_token_states(project, state, text, start_index, token_count)
    values = parts if len(parts) > 1 else _find_cheapest_values(tokens, letters)
    if values is None:  # it contradicts an edit or is too long, and the checks below say which
        released_tokens = [token._replace(edit=None) for token in tokens]
        values = _find_cheapest_values(released_tokens, letters) or list(letters)
    if len(values) > len(tokens):
        raise DecifraError(f"“{words}” runs past the end of the text.")

    guessed_values, value_by_code = [], dict[str, str]()
    for index, (token, value) in enumerate(zip(tokens, values, strict=False)):
        is_kept = value == token.letters
        if token.edit and not is_kept:
            remedy = "Unpin" if token.edit == "pinned" else "Restore"
            raise DecifraError(
                f"“{words}” does not fit here: {token.symbol} is {token.edit} as "
                f"{format_value(token.value)}, and would be {format_value(value)}. "
                f"{remedy} it first."
            )
        if is_kept and (token.edit or token.is_context_dependent or not value):
            guessed_values.append(GuessedValue(start_index + index, token.value or NULL, None))
            continue
        if token.code and value_by_code.setdefault(token.code, value) != value:
            raise DecifraError(
                f"“{words}” does not fit here: {token.symbol} would be both "
                f"{format_value(value_by_code[token.code])} and {format_value(value)}. "
                "If the scribe made an error, emend one of the two tokens first."
            )
        guessed_values.append(GuessedValue(start_index + index, value, token.code))
    return guessed_values


def _extract_letters(text: str, state: ProjectState) -> str:
    return "".join(normalize_text(text, state.language or "").split())


def _list_token_states(
    project: Project, state: ProjectState, text: ProjectText, start_index: int, token_count: int
) -> list[_TokenState]:
    """Return at most `token_count` tokens of `text` from `start_index`."""
    segmented_text = project.read_model(SegmentedText, text.sheet)
    reading = project.read_optional_model(StoredReading, text.reading)
    result = project.read_optional_model(MethodResult, state.finding)
    key: KeyValues = (result.key if result else {}) | state.pins
    tokens = []
    for index in range(len(segmented_text.offsets))[start_index : start_index + token_count]:
        symbol, code = segmented_text.get_symbol_and_code(index)
        value, confidence, edit = None, None, None
        if reading and reading.readable:
            value, confidence = reading.get_value_and_confidence(index)
        key_value = key.get(code or "")
        emendation = text.emendations.get(segmented_text.offsets[index])
        if emendation and emendation.symbol == symbol:
            value, edit = emendation.value, "emended"
        elif code and code in state.pins:
            value, edit = value if key_value == DOUBLE else state.pins[code], "pinned"
        letters = None if value is None else _extract_letters(value, state)
        is_context_dependent = key_value == DOUBLE or isinstance(key_value, list)
        tokens.append(
            _TokenState(symbol, code, value, letters, confidence, edit, is_context_dependent)
        )
    return tokens


def _find_cheapest_values(tokens: Sequence[_TokenState], letters: str) -> list[str] | None:
    """Return a value for each of the first tokens, which together spell `letters`, or None."""
    queue: list[tuple[float, int, tuple[str, ...]]] = [(0.0, 0, ())]
    visited_nodes = set()
    while queue:
        cost, letter_index, values = heapq.heappop(queue)
        if letter_index >= len(letters):
            return list(values)
        node = len(values), letter_index
        if node in visited_nodes or len(values) == len(tokens):
            continue
        visited_nodes.add(node)
        for value, value_cost in _iter_choices(tokens[len(values)], letters[letter_index:]):
            if value or values:  # the selected token always takes a letter
                entry = cost + value_cost, letter_index + len(value), (*values, value)
                heapq.heappush(queue, entry)
    return None


def _iter_choices(token: _TokenState, letters: str) -> Iterator[tuple[str, float]]:
    """Yield each value that `token` may have at the start of `letters`, with its cost."""
    confidence = token.confidence or 0.0
    # A guess may end within a syllable that the token has already.
    if token.letters is not None and token.letters[: len(letters)] == letters[: len(token.letters)]:
        yield token.letters, 0.0 if token.edit else -math.log(max(confidence, _MIN_PROBABILITY))
    if token.edit:
        return
    change_cost = -math.log(max(1 - confidence, _MIN_PROBABILITY))
    # The confidence of an unknown value is that of its being a code word, which has many letters.
    is_code_word = token.value is None
    is_open = token.confidence is not None and (
        is_code_word or confidence < LOW_CONFIDENCE_THRESHOLD
    )
    if is_open:
        yield NULL, change_cost + _NULL_COST
    yield letters[0], change_cost + _LETTER_COST
    max_length = _MAX_VALUE_LENGTH if is_open else len(token.letters or "")
    for length in range(2, min(max_length, len(letters)) + 1):
        spelling_cost = length * _LETTER_COST + (length - 1) * _SYLLABLE_COST
        yield letters[:length], spelling_cost + (0.0 if is_code_word else change_cost)
