"""Divides the answer of a cipher family among the texts that it reads."""

from typing import NamedTuple

from decifra.ciphers.common.request import FamilyAnswer
from decifra.ciphers.transposition.key import scatter_items
from decifra.decoding.results import TokenValue
from decifra.documents.segmentation import Segmentation

_PROBABILITY_DECIMALS = 4


class TextResult(NamedTuple):
    """One text's part of an answer, in the order of its tokens."""

    tokens: list[TokenValue]
    word_starts: list[bool]
    reading_order: list[int] | None


def split_answer(answer: FamilyAnswer, texts: Segmentation) -> list[TextResult]:
    """Return the part of `answer` for each of `texts`."""
    all_confidences = answer.confidences.round(_PROBABILITY_DECIMALS).tolist()
    results, end = [], 0
    for text, (values, _, order, _) in zip(texts, answer.plaintexts, strict=True):
        start, end = end, end + len(values)
        confidences, word_starts = (
            all_confidences[start:end],
            answer.word_starts[start:end].tolist(),
        )
        if order is not None:
            confidences = scatter_items(confidences, order)
            word_starts = scatter_items(word_starts, order)
        symbols = (token.symbol for token in text.tokens)
        tokens = list(map(TokenValue, symbols, values, confidences, strict=True))
        results.append(TextResult(tokens, word_starts, order))
    return results
