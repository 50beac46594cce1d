"""The parsing and segmentation of a project's sources, and the restoring of a stored one."""

from dataclasses import replace
from itertools import pairwise

from decifra.api.repairs import repair
from decifra.documents import (
    Ciphertext,
    Document,
    StreamBoundary,
    cut,
    merge_tokens,
    parse_boundary,
    parse_document,
    split_symbols,
)
from decifra.web.serialization import serialize_ciphertext
from decifra.web.state import ProjectState, ProjectText, SegmentedText


def parse_source(source: str, text: ProjectText, state: ProjectState) -> Document:
    """Parse `source` for `text`, with the repair rules. Its tags are final: the user edits them."""
    document = replace(parse_document(source, text.name), is_cleartext_final=True)
    if text.declared_boundary:
        document = replace(document, declared_boundary=parse_boundary(text.declared_boundary))
    return repair(document, state.repairs)


def segment_source(source: str, text: ProjectText, state: ProjectState) -> SegmentedText:
    """Return the segmentation of `source` that the page shows until a method has run."""
    return serialize_ciphertext(cut(parse_source(source, text, state), state.boundary))


def restore_segmentation(document: Document, segmented_text: SegmentedText) -> Ciphertext | None:
    """Segment `document` so that its tokens start at the offsets of `segmented_text`.

    This is for codes of mixed lengths, which no `boundary` option gives.
    Returns None unless a symbol starts at each offset, and the first symbol at the first.
    """
    symbols = split_symbols(document)
    token_offsets = set(segmented_text.offsets)
    line_offsets = {line.number: line.offset for line in document.lines}
    start_indices = [
        index
        for index, symbol in enumerate(symbols.tokens)
        if line_offsets[symbol.line] + symbol.place in token_offsets
    ]
    if len(start_indices) != len(segmented_text.offsets) or start_indices[0] != 0:
        return None
    code_lengths = [end - start for start, end in pairwise([*start_indices, len(symbols.tokens)])]
    boundary = StreamBoundary("mixed", rule=segmented_text.described)
    return merge_tokens(symbols, code_lengths, boundary)
