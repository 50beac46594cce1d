"""Decoding a whole text with one key: its codes, their values and their confidences."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.decoding.beam_search import (
    INITIAL_STATE,
    SKIP,
    WORD_START_BIT,
    ErrorPenalties,
    SearchResult,
    search_lattice,
)
from decifra.decoding.candidate_texts import CandidateText
from decifra.decoding.key_index import SPACE_ID, KeyIndex, OptionTable, ValueRole
from decifra.decoding.likelihood_ratio import LikelihoodRatioTest
from decifra.decoding.names import find_key_names, is_name
from decifra.decoding.pins import Pins, apply_pins
from decifra.documents import Boundary, Ciphertext, Separator, Token, merge_tokens
from decifra.keys import DELETE, DOUBLE, SPACE, UNKNOWN, Key, expand_doubling_signs
from decifra.keys.values import apply_deletion_signs
from decifra.models.automaton_kernels import WORD_START
from decifra.models.backoff_automaton import NODE_MASK
from decifra.models.boundary_costs import DECODING_SPACE_CODES, DECODING_WORD_GAPS, HIDDEN_SPACES
from decifra.models.counts import CODE_MASK
from decifra.models.model import LanguageModel
from decifra.models.word_boundary_beam import LAST_CODE_SHIFT, STATE_SHIFT, BeamScorerTables

_TRAILING_PUNCTUATION = frozenset(",.;:!")  # These values attach to the previous word.


@dataclass(frozen=True)
class DecoderConfig:
    """The tuning constants of `decode_text`."""

    # States kept at each unit. More are slower, and seldom change the best path.
    beam_width: int = 16
    # Units decoded at a time, which bounds the memory.
    block_length: int = 4000
    # Units at the end of a block that are decoded again with the text that follows them.
    block_overlap: int = 100
    # Higher than in ranking, so that a rare name is not taken for a transcription error.
    penalties: ErrorPenalties = ErrorPenalties(missing_code=5.5, wrong_length=8.0, word_join=2.0)  # noqa: RUF009
    # The probability that a token or a key entry is right if it is marked as uncertain.
    uncertain_reading_probability: float = 0.75


CONFIG = DecoderConfig()


class DecodedCode(NamedTuple):
    """One code on the best path."""

    length: int  # In units.
    code: str | None  # As the key lists it; None if the key lacks it.
    value: str  # In the key's own spelling.
    posterior: float
    span_posterior: float  # The probability of this code over these units, whatever its value.
    starts_word: bool


@dataclass(frozen=True)
class DecodedText:
    """A text segmented into codes. Each list has an item for each token of `ciphertext`."""

    ciphertext: Ciphertext
    codes: list[DecodedCode]
    values: list[str | None]  # In lower case, with doubling and deletion signs applied.
    confidences: list[float]
    names: dict[int, str]  # By token index: the spelling of each value that is a name.


def decode_text(
    text: CandidateText, key_id: int, model: LanguageModel, pins: Pins | None = None
) -> DecodedText:
    """Return the best path through all of `text` under one key and `model`.

    The key alone segments the text. `pins` then change values, but never the segmentation.
    """
    key = text.key_index.keys[key_id]
    if names := find_key_names(key):
        text, key_id = replace(text, key_index=KeyIndex([key], names)), 0
    codes = list(_decode_blocks(text, key_id, model))
    ciphertext = text.ciphertext
    if text.is_stream:
        lengths = [code.length for code in codes]
        ciphertext = merge_tokens(ciphertext, lengths, _infer_boundary(lengths))
        if null_symbols := text.key_index.null_symbols:
            _remove_inner_nulls(ciphertext.tokens, codes, null_symbols)
    if pins:
        key = apply_pins(key, pins)
        names |= {value for value in pins.values() if value and is_name(value)}
        codes = _decode_segmented_text(ciphertext, codes, key, names, pins, model)
    values = _convert_to_token_values([code.value for code in codes])
    uncertain_entries = {(entry.code, entry.value) for entry in key.entries if entry.is_uncertain}
    confidences = []
    for token, code, value in zip(ciphertext.tokens, codes, values, strict=True):
        # The posterior already covers a token whose alternatives are listed.
        uncertainty_count = int(token.is_uncertain and not token.alternatives)
        uncertainty_count += (code.code, code.value) in uncertain_entries
        confidence = code.posterior * CONFIG.uncertain_reading_probability**uncertainty_count
        confidences.append(0.0 if value is None else round(confidence, 4))
    token_names = {
        index: code.value
        for index, code in enumerate(codes)
        if code.value in names and values[index]  # A deletion sign may have cancelled it.
    }
    return DecodedText(ciphertext, codes, values, confidences, token_names)


def _remove_inner_nulls(
    tokens: list[Token], codes: list[DecodedCode], null_symbols: frozenset[str]
) -> None:
    """Give each of `tokens` that was read across a null the code without it, in place."""
    for index, (token, decoded) in enumerate(zip(tokens, codes, strict=True)):
        if decoded.code and decoded.length > 1 and not null_symbols.isdisjoint(token.code):
            tokens[index] = token._replace(code=decoded.code)


def find_word_starts(
    options: OptionTable, path: NDArray[np.void], initial_state: int = INITIAL_STATE
) -> list[bool]:
    """Return whether a word starts at each edge of `path`.

    One starts where the model put a space, and before and after a key's code of unknown value.
    """
    previous_entries = np.append(initial_state, path["entry"][:-1])
    follows_space = previous_entries >> LAST_CODE_SHIFT & CODE_MASK == 0
    is_unknown_word = (path["option"] != SKIP) & (
        options.value_ids[path["option"]] == ValueRole.UNKNOWN
    )
    follows_unknown_word = np.append(False, is_unknown_word[:-1])
    has_hidden_space = path["entry"] & WORD_START_BIT != 0
    starts_word = has_hidden_space | follows_space | is_unknown_word | follows_unknown_word
    return list(starts_word.tolist())


def _decode_segmented_text(
    ciphertext: Ciphertext,
    codes: list[DecodedCode],
    pinned_key: Key,
    names: frozenset[str],
    pins: Pins,
    model: LanguageModel,
) -> list[DecodedCode]:
    """Decode the tokens of `ciphertext` again with `pinned_key`, keeping the `codes` of each."""
    units = [
        token._replace(
            code=token.code if token.code in pins else code.code or token.code, alternatives=()
        )
        for token, code in zip(ciphertext.tokens, codes, strict=True)
    ]
    text = CandidateText(replace(ciphertext, tokens=units), False, KeyIndex([pinned_key], names))
    return [
        # A pinned value is given, so it is only as uncertain as the segmentation.
        new._replace(posterior=old.span_posterior * (1.0 if new.code in pins else new.posterior))
        for old, new in zip(codes, _decode_blocks(text, 0, model), strict=True)
    ]


def _infer_boundary(code_lengths: list[int]) -> Boundary:
    """Return the boundary that describes a stream's codes of `code_lengths` symbols."""
    if len(set(code_lengths)) > 1:
        return Boundary("mixed")
    return Boundary("width", code_lengths[0]) if code_lengths[0] > 1 else Boundary("char")


def _convert_to_token_values(key_values: list[str]) -> list[str | None]:
    """Return `key_values` in lower case, with the doubling and deletion signs applied."""
    special_values = {UNKNOWN: None, DOUBLE: DOUBLE, DELETE: DELETE}
    values = [special_values.get(value, value.lower()) for value in key_values]
    return expand_doubling_signs(apply_deletion_signs(values))


def _decode_blocks(text: CandidateText, key_id: int, model: LanguageModel) -> Iterator[DecodedCode]:
    """Yield the codes of the best path, a block at a time, so that memory is bounded."""
    units, key_index, options = text.ciphertext.tokens, text.key_index, text.key_index.options
    scorer, excerpt_path = _select_scorer(text, key_id, model)
    excerpt_test = LikelihoodRatioTest(key_index, key_id, text.excerpt_lattice, excerpt_path)
    error_rate = excerpt_test.estimate_error_rate(scorer)
    start, state, previous_name = 0, INITIAL_STATE, ""
    while start < len(units):
        end = start + CONFIG.block_length
        lattice = text.build_lattice(units[start:end])
        result = search_lattice(
            scorer, options, lattice, key_id, CONFIG.beam_width, CONFIG.penalties, state
        )
        path = result.best_path
        test = LikelihoodRatioTest(key_index, key_id, lattice, path)
        _, no_error_posteriors = test.compute_posteriors(scorer, error_rate)
        posteriors = _sum_equivalent_posteriors(options, result) * no_error_posteriors
        span_posteriors = _sum_span_posteriors(options, result)
        if end < len(units):
            path = path[path["end"] <= CONFIG.block_length - CONFIG.block_overlap]
        previous_states = np.append(state, path["entry"][:-1]) >> STATE_SHIFT & NODE_MASK
        for length, (code, value), posterior, span_posterior, starts_word, previous_state in zip(
            (path["end"] - path["start"]).tolist(),
            _look_up_entries(key_index, key_id, model, path),
            posteriors[: len(path)].tolist(),
            span_posteriors[: len(path)].tolist(),
            find_word_starts(options, path, state),
            previous_states.tolist(),
            strict=True,
        ):
            # A name is set apart, except that the model may find an ending after a single word.
            ends_name = " " in previous_name or previous_state == WORD_START
            name = value if value in key_index.names else ""
            starts_word |= bool(name or (previous_name and ends_name))
            starts_word &= value not in _TRAILING_PUNCTUATION
            previous_name = name
            yield DecodedCode(length, code, value, posterior, span_posterior, starts_word)
        start, state = start + int(path["end"][-1]), int(path["entry"][-1])


def _select_scorer(
    text: CandidateText, key_id: int, model: LanguageModel
) -> tuple[BeamScorerTables, NDArray[np.void]]:
    """Return the scorer that fits the excerpt of `text` best, and its best path through it.

    The word boundaries may be hidden, or be shown by codes for the space or by gaps on the page.
    """
    key_index, lattice = text.key_index, text.excerpt_lattice
    # Each hypothesis has its boundary costs, and the nats that it saves outside the search.
    hypotheses = [(HIDDEN_SPACES, 0.0)]
    if any(entry.value == SPACE for entry in key_index.keys[key_id].entries):
        hypotheses.append((DECODING_SPACE_CODES, 0.0))
    separator_counts = np.bincount(lattice.separators, minlength=len(Separator))
    counts = separator_counts[[Separator.NONE, Separator.GAP]].tolist()
    if all(counts):  # Gaps that separate words need not be paid for as random events.
        saving = sum(count * log(sum(counts) / count) for count in counts)
        hypotheses.append((DECODING_WORD_GAPS, saving))
    nodes, candidates = model.get_best_automaton(True), []
    for boundary_costs, saving in hypotheses:
        scorer = key_index.create_scorer(model, nodes, boundary_costs)
        result = search_lattice(scorer, key_index.options, lattice, key_id, CONFIG.beam_width)
        candidates.append((result.cost - saving, scorer, result.best_path))
    _, scorer, path = min(candidates, key=lambda candidate: candidate[0])
    return scorer, path


def _look_up_entries(
    key_index: KeyIndex, key_id: int, model: LanguageModel, path: NDArray[np.void]
) -> list[tuple[str | None, str]]:
    """Return the code and the value of each edge of `path`, as the key lists them."""
    options, values_by_code = key_index.options, key_index.keys[key_id].values

    def look_up_entry(option: int, last_code: int) -> tuple[str | None, str]:
        if option == SKIP:
            return None, UNKNOWN
        code, value_id = key_index.codes[options.code_ids[option]], options.value_ids[option]
        values = [
            value
            for value in values_by_code.get(code, ())
            if value_id in key_index.get_value_ids(value)
        ]
        if not values:  # Only a note of the key describes the code.
            return None, UNKNOWN
        # Among values of one spelling, such as `u` and `v`, the model's last letter decides.
        letter = model.alphabet.characters[last_code : last_code + 1]
        return code, next((value for value in values if value.lower().endswith(letter)), values[0])

    last_codes = path["entry"] >> LAST_CODE_SHIFT & CODE_MASK
    choices = list(zip(path["option"].tolist(), last_codes.tolist(), strict=True))
    entry_by_choice = {choice: look_up_entry(*choice) for choice in set(choices)}
    return [entry_by_choice[choice] for choice in choices]


def _sum_equivalent_posteriors(options: OptionTable, result: SearchResult) -> NDArray[np.float64]:
    """Return, for each edge of the best path, the posterior of its value over its units.

    A null and a word space are equivalent, and so are a code's spelling and its score as a name.
    """
    path = result.best_path
    edges, path_indices = _find_parallel_edges(result)
    path_options, edge_options = path["option"][path_indices], edges["option"]
    value_ids = np.where(options.value_ids == SPACE_ID, ValueRole.NULL, options.value_ids)
    has_name = (value_ids[path_options] == ValueRole.NAME) | (
        value_ids[edge_options] == ValueRole.NAME
    )
    is_equivalent = value_ids[path_options] == value_ids[edge_options]
    is_equivalent |= has_name & (options.code_ids[path_options] == options.code_ids[edge_options])
    is_equivalent &= edge_options != SKIP
    return np.minimum(np.bincount(path_indices, edges["posterior"] * is_equivalent, len(path)), 1.0)


def _sum_span_posteriors(options: OptionTable, result: SearchResult) -> NDArray[np.float64]:
    """Return, for each edge of the best path, the posterior of its code over its units."""
    path = result.best_path
    edges, path_indices = _find_parallel_edges(result)
    is_same_code = (
        options.code_ids[edges["option"]] == options.code_ids[path["option"]][path_indices]
    )
    return np.minimum(np.bincount(path_indices, edges["posterior"] * is_same_code, len(path)), 1.0)


def _find_parallel_edges(result: SearchResult) -> tuple[NDArray[np.void], NDArray[np.int64]]:
    """Return the edges that have the units of an edge of the best path, and that edge's index."""
    path, edges = result.best_path, result.edges
    path_index_by_start = np.full(int(edges["end"].max()), -1)
    path_index_by_start[path["start"]] = np.arange(len(path))
    path_indices = path_index_by_start[edges["start"]]
    is_parallel = (path_indices >= 0) & (edges["end"] == path["end"][path_indices])
    return edges[is_parallel], path_indices[is_parallel]
