"""The spans of a result that its key does not fit, and the sentences that report them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from decifra.decoding.results import Decipherment, TokenValue
from decifra.documents import Ciphertext, Separator
from decifra.fit.misfit import compute_switch_costs, estimate_misfit_probabilities
from decifra.models.model import LanguageModel
from decifra.search.protocols import Verdict

CONFIDENCE_DECIMALS = 4
_MAX_DESCRIBED_SPANS = 10


class MisfitSpan(NamedTuple):
    """Consecutive tokens that the key of their result does not read."""

    start: int  # The index of the first token.
    end: int  # One past the index of the last.
    first_line: int
    last_line: int
    verdict: Verdict = "unsolved"  # "unsolved" if the tokens are unread, and so have no values.
    key: dict[str, Any] | None = None  # The span's own key, if it has been read.

    @classmethod
    def from_range(cls, text: Ciphertext, start: int, end: int) -> Self:
        """Return the unread span of the tokens of `text` from `start` to `end`."""
        return cls(start, end, text.tokens[start].line, text.tokens[end - 1].line)


def compute_text_switch_costs(
    text: Ciphertext, file_starts: Sequence[int] = ()
) -> NDArray[np.float64]:
    """Return the result of `compute_switch_costs` for the lines of `text`."""
    separators = np.frombuffer(bytes([token.separator for token in text.tokens]), np.uint8)
    return compute_switch_costs(separators >= Separator.LINE, file_starts)


def estimate_result_misfit(
    result: Decipherment,
    model: LanguageModel,
    switch_costs: NDArray[np.float64],
    fitted_symbols: NDArray[np.intp] | None = None,
) -> NDArray[np.float64] | None:
    """Return the result of `estimate_misfit_probabilities` for the values of `result`."""
    values = [token.value for token in result.tokens]
    is_missing = np.zeros(len(values), np.bool)
    if None in values:
        pairs = zip(values, result.ciphertext.tokens, strict=True)
        is_missing[:] = [value is None and not token.is_illegible for value, token in pairs]
    return estimate_misfit_probabilities(values, model, switch_costs, is_missing, fitted_symbols)


def scale_confidences(
    tokens: Sequence[TokenValue], factors: NDArray[np.float64]
) -> list[TokenValue]:
    """Return `tokens` with each confidence multiplied by its element of `factors`."""
    return [
        TokenValue(symbol, value, round(confidence * factor, CONFIDENCE_DECIMALS))
        for (symbol, value, confidence), factor in zip(tokens, factors.tolist(), strict=True)
    ]


def count_unread_tokens(spans: Sequence[MisfitSpan]) -> int:
    """Return the number of tokens in those `spans` that have no key of their own."""
    return sum(span.end - span.start for span in spans if span.key is None)


def describe_misfit_spans(spans: Sequence[MisfitSpan]) -> list[str]:
    """Return a sentence for each of `spans`, which numbers the tokens from 1."""
    notes = []
    for span in spans[:_MAX_DESCRIBED_SPANS]:
        lines = f"lines {span.first_line} to {span.last_line}"
        if span.first_line == span.last_line:
            lines = f"line {span.first_line}"
        outcome = {
            "solved": "They are read with a key of their own",
            "partial": "They are partly read with a key of their own",
            "unsolved": "They are left unread: they may be in another key, or be filler",
        }[span.verdict]
        notes.append(
            f"The key does not fit tokens {span.start + 1:,} to {span.end:,} ({lines}). {outcome}."
        )
    if len(spans) > _MAX_DESCRIBED_SPANS:
        notes.append(f"Nor does it fit {len(spans) - _MAX_DESCRIBED_SPANS} more spans.")
    return notes
