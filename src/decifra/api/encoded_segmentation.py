"""Segmentations in the form that the solvers search, with costs that make them comparable."""

from bisect import bisect
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.documents import SpanKind
from decifra.documents.segmentation import Segmentation
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.text.normalization import normalize_text


@dataclass(frozen=True, eq=False)
class _ReinterpretedCiphertext(EncodedCiphertext):
    """A ciphertext whose codes leave out a part of the file, such as its punctuation or case."""

    side_cost: float = 0.0  # nats that encode that part

    @cached_property
    def symbol_inventory_cost(self) -> float:
        """The cost of all that the file has besides the sequence of symbols."""
        return super().symbol_inventory_cost + COST_PER_NAT * self.side_cost


def add_side_cost(ciphertext: EncodedCiphertext, side_cost: float) -> EncodedCiphertext:
    """Return `ciphertext` with `side_cost` nats added to the cost of every key and of chance.

    Without it, an interpretation would win merely by calling more characters no cipher.
    """
    if not side_cost:
        return ciphertext
    columns = ciphertext.codes, ciphertext.symbols, ciphertext.separators
    return _ReinterpretedCiphertext(
        *columns, cleartext_words=ciphertext.cleartext_words, side_cost=side_cost
    )


def add_cleartext_words(ciphertext: EncodedCiphertext, texts: Segmentation) -> EncodedCiphertext:
    """Return `ciphertext`, which joins `texts`, with the cleartext beside its runs."""
    words: dict[tuple[int, str], list[str]] = {}
    first_index = 0
    for text in texts:
        spans = [
            (line.number, span)
            for line in text.document.lines
            for span in line.spans
            if span.kind is SpanKind.CLEARTEXT and span.language
        ]
        for line_number, span in spans:
            index = bisect(text.tokens, (line_number, span.start), key=attrgetter("line", "place"))
            is_between_texts = index == len(text.tokens) and text is not texts[-1]
            if not is_between_texts:
                language = (span.language or "").lower()
                span_words = normalize_text(span.text, language).split()
                # The empty word keeps a text's opening from continuing the text before it.
                opening = [""] if index == 0 else []
                words.setdefault((first_index + index, language), opening).extend(span_words)
        first_index += len(text.tokens)
    return replace(ciphertext, cleartext_words=words) if words else ciphertext
