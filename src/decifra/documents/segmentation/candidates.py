"""The candidate segmentations that `solve`, `analyse`, `align` and `match` choose from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from decifra.documents.ciphertext import Ciphertext, Segmentation
from decifra.documents.document import Document
from decifra.documents.segmentation.segmenter import cut, infer_segmentations, split_symbols
from decifra.documents.segmentation.stream_detection import is_unsegmented_stream
lazy from decifra.documents.segmentation.streams.selection import search_stream_segmentations

DEFAULT_RULE_COUNT = 6


@dataclass(frozen=True)
class SegmentationCandidates:
    """The plausible segmentations of documents that share a key.

    The search for a length rule loads Numba and takes tenths of a second, so it runs only when a
    caller asks for it.
    """

    initial: list[Segmentation]  # those found without the rule search, likeliest first
    is_fixed: bool  # whether the caller gave a boundary or a segmented text

    @property
    def delimited(self) -> list[Segmentation]:
        """The members of `initial` whose codes are delimited in the file."""
        return [texts for texts in self.initial if texts[0].boundary.is_delimited]

    @property
    def has_undelimited(self) -> bool:
        """Whether some inferred candidate is by single symbols or by a fixed width."""
        return not self.is_fixed and len(self.delimited) < len(self.initial)

    @cached_property
    def symbol_candidates(self) -> list[Segmentation]:
        """The documents with one token for each written symbol, in each interpretation."""
        candidates = [
            texts for texts in self.initial if all(text.boundary.kind == "char" for text in texts)
        ]
        return candidates or [[split_symbols(text.document) for text in self.initial[0]]]

    @property
    def symbols(self) -> Segmentation:
        """The likeliest of `symbol_candidates`."""
        return self.symbol_candidates[0]

    @cached_property
    def needs_rule_search(self) -> bool:
        """Whether the documents are a digit stream, whose codes may have mixed lengths."""
        if self.is_fixed or self.initial[0][0].boundary.is_delimited:
            return False
        return is_unsegmented_stream(self.symbols)

    def search_rules(self, max_count: int = DEFAULT_RULE_COUNT) -> list[Segmentation]:
        """Return up to `max_count` segmentations of `symbols` by length rules, best first."""
        return search_stream_segmentations(self.symbols, max_count)

    def list_ranked(self) -> list[Segmentation]:
        """Return all candidates, likeliest first, after the rule search if it is needed."""
        return self.search_rules() + self.delimited if self.needs_rule_search else self.initial


def list_segmentations(
    documents: Sequence[Document | Ciphertext],
    boundary: str | None = None,
    *,
    infer_widths: bool = True,
) -> SegmentationCandidates:
    """Return the candidate segmentations of `documents`, which share a key.

    A `Ciphertext` is used as it is. Any other document is segmented by `boundary` if that is
    given. If `infer_widths` is false, a digit stream is left as single symbols. Candidate number
    `rank` combines each document's segmentation of that rank, or its last if it has fewer.
    """
    if not documents:
        raise ValueError("documents must have at least 1 item, got 0")
    rankings = [_rank_segmentations(document, boundary, infer_widths) for document in documents]
    initial = [
        [ranking[min(rank, len(ranking) - 1)] for ranking in rankings]
        for rank in range(max(map(len, rankings)))
    ]
    is_segmented = any(isinstance(document, Ciphertext) for document in documents)
    return SegmentationCandidates(initial, is_fixed=bool(boundary) or is_segmented)


def _rank_segmentations(
    document: Document | Ciphertext, boundary: str | None, infer_widths: bool
) -> list[Ciphertext]:
    if isinstance(document, Ciphertext):
        return [document]
    return [cut(document, boundary)] if boundary else infer_segmentations(document, infer_widths)
