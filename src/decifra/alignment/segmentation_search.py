"""Align each plausible segmentation of some documents, and choose among the results."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from decifra.alignment.assessment import AssessedAlignment, assess_alignment
from decifra.alignment.key_recovery import recover_key
from decifra.alignment.known_values import KnownValues
from decifra.alignment.null_symbols import (
    compute_inner_null_cost,
    find_null_symbols,
    remove_nulls,
    restore_nulls,
)
from decifra.alignment.passages import Passage, find_glossed_passages, find_included_cleartext
from decifra.alignment.token_alignment import (
    SegmentedPair,
    TokenAlignment,
    align_tokens,
    concatenate_alignments,
)
from decifra.documents import Ciphertext, Document
from decifra.documents.segmentation import (
    Segmentation,
    SegmentationCandidates,
    is_digit_stream,
    list_segmentations,
)

_MAX_RULE_COUNT = 3  # segmentations of a stream by length rules
_MAX_STARTS_PER_SEGMENTATION, _MAX_STREAM_STARTS = 2, 4  # for a stream

# A segmentation is accepted at once within these limits. A wrong one has many polyphones.
_MIN_AGREEMENT, _MIN_COVERAGE = 0.85, 0.9
_MAX_POLYPHONE_FRACTION = 0.06  # of the codes
_MAX_LENGTH_ERROR_FRACTION = 0.002  # of the tokens; more cast doubt on a fixed width


class TextPair(NamedTuple):
    """A document and its plaintext, which must have at least one letter."""

    document: Document
    words: list[str] | None  # from `split_words`; None stands for the PLAINTEXT tags
    language: str


class _Acceptance(Enum):
    """What a segmentation must show to end the search."""

    AGREEMENT = auto()
    AGREEMENT_AND_LENGTHS = auto()
    NEVER = auto()  # it competes by description length only


class _Trial(NamedTuple):
    ciphertexts: Segmentation
    max_starts: int | None = None
    acceptance: _Acceptance = _Acceptance.AGREEMENT
    is_stream: bool = False  # its tokens are written symbols, which the alignment joins into codes


class _Candidate(NamedTuple):
    alignments: list[TokenAlignment]
    result: AssessedAlignment  # of all of them together
    inner_null_cost: float  # in nats


def find_best_alignments(
    pairs: Sequence[TextPair], boundary: str | None, known: KnownValues
) -> list[TokenAlignment]:
    """Return the first joint alignment that is accepted, or else the shortest to describe."""
    segmentations = list_segmentations([pair.document for pair in pairs], boundary)
    candidates = []
    for trial in _generate_trials(segmentations):
        candidates.append(_run_trial(pairs, trial, known))
        if _is_accepted(trial, candidates[-1].result):
            return candidates[-1].alignments
        if trial.is_stream:
            symbols = [symbol for text in trial.ciphertexts for symbol in text.tokens]
            nulls = find_null_symbols(candidates[-1].result.alignment, symbols)
            if nulls and all(remove_nulls(text, nulls).tokens for text in trial.ciphertexts):
                candidates.append(_run_trial(pairs, trial, known, nulls))
    return min(candidates, key=_rank_candidate).alignments


def _run_trial(
    pairs: Sequence[TextPair],
    trial: _Trial,
    known: KnownValues,
    nulls: frozenset[str] = frozenset(),
) -> _Candidate:
    """Align the texts of `trial`. The symbols `nulls` of a stream are struck out meanwhile."""
    texts = [remove_nulls(text, nulls) if nulls else text for text in trial.ciphertexts]
    alignments = align_tokens(
        list(map(_locate_passages, pairs, texts, strict=True)),
        known,
        is_stream=trial.is_stream,
        max_starts=trial.max_starts,
    )
    if nulls:
        streams = zip(alignments, trial.ciphertexts, strict=True)
        alignments = [restore_nulls(alignment, stream, nulls) for alignment, stream in streams]
    joint = concatenate_alignments(alignments)
    result = assess_alignment(joint, recover_key(joint, KnownValues(entries=known.entries)))
    return _Candidate(alignments, result, compute_inner_null_cost(joint, nulls) if nulls else 0.0)


def _rank_candidate(candidate: _Candidate) -> tuple[bool, float]:
    _, result, inner_null_cost = candidate
    return bool(result.refusal), result.alignment.compute_description_length() + inner_null_cost


def _locate_passages(pair: TextPair, ciphertext: Ciphertext) -> SegmentedPair:
    _, words, language = pair
    if words is None:
        passages = find_glossed_passages(ciphertext, language)
    else:
        passages = [Passage(0, len(ciphertext.tokens), words)]
    cleartext = find_included_cleartext(ciphertext, words or [], language)
    return SegmentedPair(ciphertext, passages, cleartext, language)


def _generate_trials(candidates: SegmentationCandidates) -> Iterator[_Trial]:
    """Yield each plausible segmentation. Letting the lattice segment is slow, so it comes last."""
    segmentations = candidates.initial
    if len({token.code for text in segmentations[0] for token in text.tokens}) == 1:
        yield _Trial(segmentations[0], max_starts=1)  # no search can tell its tokens apart
        return
    if not (candidates.has_undelimited and is_digit_stream(candidates.symbols[0].tokens)):
        yield from map(_Trial, segmentations)
        return
    segmentations = [texts for texts in segmentations if texts[0].boundary.kind != "char"]
    for texts in segmentations:
        is_fixed_width = texts[0].boundary.kind == "width"
        acceptance = _Acceptance.AGREEMENT_AND_LENGTHS if is_fixed_width else _Acceptance.AGREEMENT
        yield _Trial(texts, _MAX_STARTS_PER_SEGMENTATION, acceptance)
    tried_tokens = [[text.tokens for text in texts] for texts in segmentations]
    for texts in candidates.search_rules(_MAX_RULE_COUNT):
        if [text.tokens for text in texts] not in tried_tokens:
            yield _Trial(texts, _MAX_STARTS_PER_SEGMENTATION, _Acceptance.NEVER)
    yield _Trial(candidates.symbols, _MAX_STREAM_STARTS, _Acceptance.NEVER, is_stream=True)


def _is_accepted(trial: _Trial, result: AssessedAlignment) -> bool:
    """Return whether `result` is good enough that no other segmentation need be tried."""
    if trial.acceptance is _Acceptance.NEVER or result.refusal:
        return False
    if trial.acceptance is _Acceptance.AGREEMENT_AND_LENGTHS:
        # At a fixed width, a longer code word passes for two codes.
        ciphertext = result.alignment.ciphertext
        error_count = (
            sum(len(conflict.found) != len(conflict.value or "") for conflict in result.conflicts)
            + sum(len(token.code) < ciphertext.boundary.width for token in ciphertext.tokens)
            + len(result.unaligned_texts)
        )
        if error_count >= _MAX_LENGTH_ERROR_FRACTION * len(ciphertext.tokens):
            return False
    key = result.key
    polyphone_count = sum(
        len(values) > 1 and key.sources[code] == "plaintext" for code, values in key.values.items()
    )
    return (
        result.agreement > _MIN_AGREEMENT
        and result.coverage > _MIN_COVERAGE
        and polyphone_count < _MAX_POLYPHONE_FRACTION * len(key.values)
    )
