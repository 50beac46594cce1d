"""The verdict that the confidences of some tokens support."""

from collections.abc import Sequence

import numpy as np

from decifra.decoding.results import TokenValue
from decifra.search.calibration import decide_text_verdict
from decifra.search.protocols import Verdict

_VERDICTS_ASCENDING: tuple[Verdict, ...] = ("unsolved", "partial", "solved")


def judge_tokens(tokens: Sequence[TokenValue], max_verdict: Verdict = "solved") -> Verdict:
    """Return the verdict for the expected accuracy of `tokens`, or `max_verdict` if it is lower."""
    confidences = np.array([token.confidence for token in tokens])
    is_known = np.array([token.value is not None for token in tokens])
    return min(decide_text_verdict(confidences, is_known), max_verdict, key=rank_verdict)


def rank_verdict(verdict: Verdict) -> int:
    """Return a sort key that is higher for a better verdict."""
    return _VERDICTS_ASCENDING.index(verdict)
