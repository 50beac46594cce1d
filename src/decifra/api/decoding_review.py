"""Marks the spans of a decoded text that its key does not fit as unread."""

from typing import Any

import numpy as np

from decifra.api.misfit_spans import (
    MisfitSpan,
    compute_text_switch_costs,
    describe_misfit_spans,
    estimate_result_misfit,
    scale_confidences,
)
from decifra.decoding.results import Decipherment, TokenValue
from decifra.fit.misfit import list_misfit_spans
from decifra.fit.word_order import estimate_codebook_confidence
from decifra.models.model import LanguageModel


def review_decoding(decoding: Decipherment, model: LanguageModel, opens: bool) -> dict[str, Any]:
    """Return the fields of `decoding` that change because its key does not fit all of the text."""
    text = decoding.ciphertext
    probabilities = estimate_result_misfit(decoding, model, compute_text_switch_costs(text))
    if probabilities is None and opens:
        return {}
    if probabilities is None:
        factor = estimate_codebook_confidence([token.value for token in decoding.tokens], model)
        factors = np.where(np.array(decoding.sources) == "pin", 1, factor)
        return {"tokens": scale_confidences(decoding.tokens, factors)}
    spans = [MisfitSpan.from_range(text, *span) for span in list_misfit_spans(probabilities)]
    tokens = scale_confidences(decoding.tokens, 1 - probabilities)
    word_starts = [*decoding.word_starts, True]
    for start, end, *_ in spans:
        tokens[start:end] = [TokenValue(token.symbol, None, 0.0) for token in tokens[start:end]]
        word_starts[start : end + 1] = [True, *[False] * (end - start - 1), True]
    return {
        "tokens": tokens,
        "word_starts": word_starts[:-1],
        "names": {index: name for index, name in decoding.names.items() if tokens[index].value},
        "misfit_spans": spans,
        "notes": describe_misfit_spans(spans),
    }
