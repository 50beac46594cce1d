"""Selection of the few fitted segmentations that are worth a key search."""

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np

from decifra.documents.boundary import StreamBoundary
from decifra.documents.ciphertext import Ciphertext, Segmentation
from decifra.documents.segmentation.streams.encoded_stream import EncodedStream
from decifra.documents.segmentation.streams.rule_fit import RuleFit
from decifra.documents.segmentation.streams.rule_search import RuleSearch, search_rule_fits
from decifra.documents.symbol_columns import merge_tokens

_SAMPLE_SYMBOL_COUNT = 3000  # rules are searched in this prefix, then applied to the rest

# Pairs of the most nats that a fit may cost above the best, and the greatest fraction of codes that
# it may then share with a selected fit. A near duplicate reads much the same, so it must be close.
_SELECTION_MARGINS = ((8.0, 0.97), (22.0, 0.92), (28.0, 0.7))
# The margins shrink by this power of the number selected, since each takes time from the others.
_MARGIN_DECAY_EXPONENT = 0.6
# The ranking on the sample is provisional, so more fits are kept there, within wider margins.
_SAMPLE_EXTRA_COUNT, _SAMPLE_MARGIN_SCALE = 2, 2.0


def search_stream_segmentations(texts: Sequence[Ciphertext], max_count: int) -> list[Segmentation]:
    """Return up to `max_count` plausible segmentations of `texts`, best first.

    `texts` are the results of `split_symbols` for documents that share a key. The `boundary` of
    each returned ciphertext describes its rule in words.
    """
    if not texts or max_count < 1:
        return []
    stream = EncodedStream.from_texts(texts)
    fits = search_rule_fits(stream.get_prefix(_SAMPLE_SYMBOL_COUNT))
    if len(stream) > _SAMPLE_SYMBOL_COUNT:
        fits = _select_fits(fits, max_count + _SAMPLE_EXTRA_COUNT, _SAMPLE_MARGIN_SCALE)
        fits = sorted((_extend_fit(fit, stream) for fit in fits), key=attrgetter("cost"))
    return [_apply_fit(fit, texts) for fit in _select_fits(fits, max_count)]


def _select_fits(fits: list[RuleFit], max_count: int, margin_scale: float = 1.0) -> list[RuleFit]:
    """Return up to `max_count` of `fits`, which are sorted by cost, without near duplicates."""
    selected: list[RuleFit] = []
    for fit in fits:
        excess = (fit.cost - fits[0].cost) * len(selected) ** _MARGIN_DECAY_EXPONENT / margin_scale
        max_overlap = next(
            (overlap for margin, overlap in _SELECTION_MARGINS if excess <= margin), None
        )
        if max_overlap is None or len(selected) == max_count:
            break
        if all(_compute_overlap(fit, other) <= max_overlap for other in selected):
            selected.append(fit)
    return selected


def _compute_overlap(first: RuleFit, second: RuleFit) -> float:
    """Return the fraction of codes that two segmentations have in common."""
    lengths, other_lengths = (fit.restore_nulls(fit.code_lengths) for fit in (first, second))
    shared_count = np.count_nonzero((lengths == other_lengths) & (lengths > 0))
    return float(shared_count / max(np.count_nonzero(lengths), np.count_nonzero(other_lengths)))


def _extend_fit(fit: RuleFit, stream: EncodedStream) -> RuleFit:
    """Extend `fit` from a prefix to the whole `stream`.

    The prefix doubles each time, so that the counts of the part that is in phase outweigh those of
    the part that is still to be resynchronized.
    """
    stream = stream.remove_nulls(fit.stream.null_ids).with_mark_offset(fit.stream.mark_offset)
    while len(fit.stream) < len(stream):
        search = RuleSearch(stream.get_prefix(2 * len(fit.stream)))
        anchors = search.break_anchors.copy()
        anchors[: len(fit.stream)] |= fit.find_anchors()
        fit = search.fit_rule(fit.rule, anchors)
    return fit


def _apply_fit(fit: RuleFit, texts: Sequence[Ciphertext]) -> Segmentation:
    """Join the symbols of `texts` into the codes of `fit`."""
    code_lengths = fit.merge_suffixes()
    has_suffixes = bool((code_lengths != fit.code_lengths).any())
    is_start = code_lengths > 0
    is_short = is_start & (fit.find_short_codes() > 0)
    initial_ids = set(np.unique(fit.stream.symbol_ids[is_start & ~is_short]).tolist())
    short_indices = fit.stream.source_indices[:-1][is_short]
    written_lengths, segmentation, start = fit.restore_nulls(code_lengths), [], 0
    for text in texts:
        end = start + len(text.tokens)
        lengths = written_lengths[start:end]
        error_count = int(np.count_nonzero((start <= short_indices) & (short_indices < end)))
        rule = fit.rule.format_description(fit.stream, initial_ids, error_count, has_suffixes)
        merged = merge_tokens(
            text, lengths[lengths > 0].tolist(), StreamBoundary("mixed", rule=rule)
        )
        segmentation.append(_remove_inner_nulls(merged, fit.stream))
        start = end
    return segmentation


def _remove_inner_nulls(text: Ciphertext, stream: EncodedStream) -> Ciphertext:
    """Return `text` with codes that lack the nulls inside them. Its symbols stay as written."""
    if not stream.null_ids:
        return text
    table = dict.fromkeys(ord(stream.characters[null_id]) for null_id in stream.null_ids)
    tokens = [
        token._replace(code=token.code[0] + token.code[1:].translate(table))
        if token.code[:1].isdigit()
        else token
        for token in text.tokens
    ]
    return replace(text, tokens=tokens)
