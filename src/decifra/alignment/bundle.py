"""Align several pairs of a ciphertext and a plaintext that share a key.

All pairs are first aligned in one lattice, where each code learns from every text. A pair that
fits badly there is aligned again alone, guided by the others' key. A pair that is in another key
is then set apart, so that it cannot corrupt the shared one.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from decifra.alignment.assessment import AssessedAlignment, assess_alignment
from decifra.alignment.key_recovery import recover_key
from decifra.alignment.known_values import KnownValues
from decifra.alignment.plaintext import ILLEGIBLE_LETTER
from decifra.alignment.segmentation_search import TextPair, find_best_alignments
from decifra.alignment.token_alignment import TokenAlignment, concatenate_alignments

type _Votes = dict[str, Counter[str]]  # by code: the number of its tokens with each aligned text

# A pair keeps its part of the joint alignment without a second try from this quality on.
_SETTLED_AGREEMENT, _SETTLED_OVERLAP = 0.85, 0.85
_MIN_JOINT_OVERLAP = 0.5  # with less, its part may be a phrase that unrelated texts share
_RETRY_ROUND_COUNT = 2

# A pair is in another key if this many of its tokens have codes that the other pairs use, and
# less than this fraction of them has a value that is common there.
_MIN_SHARED_TOKEN_COUNT, _MIN_SHARED_AGREEMENT = 10, 0.5
_MIN_COMMON_VALUE_FRACTION = 0.2  # of a code's tokens in the other pairs


class BundleMember(NamedTuple):
    """The result for one pair."""

    assessed: AssessedAlignment
    shares_key: bool  # if not, and it has no refusal, its key is its own


def align_bundle(
    pairs: Sequence[TextPair], boundary: str | None, known: KnownValues
) -> list[BundleMember]:
    """Return the result for each of `pairs`. All members that share the key have the same one."""
    results = _align_with_fallback(pairs, boundary, known)
    if len(pairs) > 1:
        results = _realign_poor_pairs(pairs, results, boundary, known)
    alignments = {
        index: result.alignment for index, result in enumerate(results) if not result.refusal
    }
    for index in _find_foreign_alignments(alignments) if len(pairs) > 1 else ():
        (results[index],) = _assess_together([alignments.pop(index)], known)
    if alignments and len(pairs) > 1:
        shared_results = _assess_together(list(alignments.values()), known)
        for index, result in zip(alignments, shared_results, strict=True):
            results[index] = replace(result, refusal=None)
    return [BundleMember(result, index in alignments) for index, result in enumerate(results)]


def _assess_together(
    alignments: Sequence[TokenAlignment], known: KnownValues
) -> list[AssessedAlignment]:
    """Assess each of `alignments` under the key that they imply together."""
    key = recover_key(concatenate_alignments(alignments), known)
    offsets = accumulate((len(alignment.spans) for alignment in alignments), initial=0)
    return [
        assess_alignment(alignment, key, offset)
        for alignment, offset in zip(alignments, offsets, strict=False)
    ]


def _align_with_fallback(
    pairs: Sequence[TextPair], boundary: str | None, known: KnownValues
) -> list[AssessedAlignment]:
    """Align `pairs` in one lattice, and again without the given entries if those mislead."""
    results = _assess_together(find_best_alignments(pairs, boundary, known), known)
    if not known.entries or any(map(_is_settled, results)):
        return results
    pins_only = KnownValues(known.pins)
    alignments = find_best_alignments(pairs, boundary, pins_only)
    unguided_results = _assess_together(alignments, pins_only)
    if sum(map(_count_confirmed_letters, unguided_results)) <= sum(
        map(_count_confirmed_letters, results)
    ):
        return results
    return [
        replace(result, refusal=unguided.refusal)
        for result, unguided in zip(
            _assess_together(alignments, known), unguided_results, strict=True
        )
    ]


def _is_settled(result: AssessedAlignment) -> bool:
    return (
        not result.refusal
        and result.agreement >= _SETTLED_AGREEMENT
        and result.overlap >= _SETTLED_OVERLAP
    )


def _count_confirmed_letters(result: AssessedAlignment) -> int:
    """Return the letters that a given value or a repeat confirms, or 0 if `result` is refused."""
    key = result.key
    return (not result.refusal) * sum(
        len(token.text or "")
        for token in result.tokens
        if token.is_confirmed
        and token.code in key.sources
        and key.support[token.code] > (key.sources[token.code] == "plaintext")
    )


def _realign_poor_pairs(
    pairs: Sequence[TextPair],
    joint_results: Sequence[AssessedAlignment],
    boundary: str | None,
    known: KnownValues,
) -> list[AssessedAlignment]:
    """Return `joint_results`, with each poor one replaced by a better one of its pair alone."""
    results = list(joint_results)
    poor_indices = [index for index, result in enumerate(results) if not _is_settled(result)]
    votes = {
        index: _count_votes(result.alignment)
        for index, result in enumerate(results)
        if not result.refusal and result.overlap >= _MIN_JOINT_OVERLAP
    }
    total_votes: _Votes = {}
    for text_votes in votes.values():
        _add_votes(total_votes, text_votes)
    tried_entries: dict[int, Mapping[str, Sequence[str]]] = {}
    for index in poor_indices * _RETRY_ROUND_COUNT:
        if index in tried_entries and index in votes:
            continue
        _add_votes(total_votes, votes.get(index, {}), sign=-1)
        entries = {code: [max(texts, key=texts.__getitem__)] for code, texts in total_votes.items()}
        guidance = KnownValues(known.pins, {**known.entries, **entries})
        if tried_entries.get(index) != guidance.entries:
            tried_entries[index] = guidance.entries
            (alone,) = _align_with_fallback([pairs[index]], boundary, guidance)
            (current,) = _assess_together([results[index].alignment], guidance)
            if index not in votes or (
                _count_confirmed_letters(alone) > _count_confirmed_letters(current)
            ):
                results[index] = alone
            if not results[index].refusal:
                votes[index] = _count_votes(results[index].alignment)
        _add_votes(total_votes, votes.get(index, {}))
    return results


def _count_votes(alignment: TokenAlignment) -> _Votes:
    votes: _Votes = {}
    texts = alignment.list_aligned_texts()
    for token, text in zip(alignment.ciphertext.tokens, texts, strict=True):
        if text is not None and ILLEGIBLE_LETTER not in text and not token.is_illegible:
            votes.setdefault(token.code, Counter())[text] += 1
    return votes


def _add_votes(total_votes: _Votes, votes: _Votes, sign: int = 1) -> None:
    """Add `votes` to `total_votes` in place, or subtract them if `sign` is -1."""
    for code, texts in votes.items():
        totals = total_votes.pop(code, Counter())
        if new_totals := totals + texts if sign > 0 else totals - texts:
            total_votes[code] = new_totals


def _find_foreign_alignments(alignments: Mapping[int, TokenAlignment]) -> list[int]:
    """Return the keys of the `alignments` whose values contradict the others'.

    The shortest is tested first, so that of two keys the better attested one remains.
    """
    votes = {index: _count_votes(alignment) for index, alignment in alignments.items()}
    total_votes: _Votes = {}
    for text_votes in votes.values():
        _add_votes(total_votes, text_votes)
    foreign_indices = []
    for index in sorted(alignments, key=lambda index: (len(alignments[index].spans), -index)):
        _add_votes(total_votes, votes[index], sign=-1)
        shared_count = agreeing_count = 0
        for code in votes[index].keys() & total_votes.keys():
            min_count = _MIN_COMMON_VALUE_FRACTION * total_votes[code].total()
            for text, count in votes[index][code].items():
                shared_count += count
                agreeing_count += count * (total_votes[code][text] >= min_count)
        if (
            shared_count >= _MIN_SHARED_TOKEN_COUNT
            and agreeing_count < _MIN_SHARED_AGREEMENT * shared_count
        ):
            foreign_indices.append(index)
        else:
            _add_votes(total_votes, votes[index])
    return foreign_indices
