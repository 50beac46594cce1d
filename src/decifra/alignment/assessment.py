"""Decide whether a ciphertext and a plaintext belong together, and list where they differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor
from statistics import fmean
from typing import NamedTuple

from decifra.alignment.key_recovery import RecoveredKey, TokenEvidence
from decifra.documents import Separator
from decifra.keys import SPACE
lazy from decifra.alignment.language_model import predict_word_starts
lazy from decifra.alignment.token_alignment import TokenAlignment

_MIN_SCORE_NATS = 8.0  # above the null model; a lower score does not show that the texts match
_MIN_AGREEMENT = 0.75
# Where few codes recur, a wrong alignment can agree with itself nearly as well as the lower limit.
# So that applies only if enough of the aligned tokens have codes with strong support.
_MIN_SUPPORTED_AGREEMENT = 0.66
_MIN_STRONG_SUPPORT, _MIN_STRONG_FRACTION = 4, 0.35
_MIN_MEAN_PROBABILITY = 0.8  # of the spans of a flawless alignment

# The confidence of a value that at most half its code's occurrences support.
_MINORITY_CONFIDENCE_FACTOR = 0.5
_CONFIDENCE_PER_SUPPORT, _MAX_COUNTED_SUPPORT = 0.04, 10
_ILLEGIBLE_TOKEN_CONFIDENCE = 0.5
_GIVEN_ENTRY_CONFIDENCE, _CONTRADICTED_ENTRY_CONFIDENCE = 0.9, 0.5
_DECIMALS = 4


class Conflict(NamedTuple):
    """A token whose aligned letters in the known plaintext differ from its code's value."""

    token: int  # its index in `tokens`
    symbol: str
    page: int
    line: int
    value: str | None  # by the key
    found: str  # in the known plaintext


@dataclass(frozen=True)
class AssessedAlignment:
    """The alignment of one text under a key, which other texts may share."""

    alignment: TokenAlignment
    key: RecoveredKey
    tokens: Sequence[TokenEvidence]  # this text's slice of `key.tokens`
    agreement: float  # the fraction of repeated occurrences that have one of their code's values
    coverage: float  # the fraction of tokens that are aligned
    conflicts: list[Conflict]
    unaligned_texts: list[tuple[int, str]]  # letters without a token, by the next token's index
    refusal: str | None  # why the texts are not shown to belong together; None if they are

    @property
    def overlap(self) -> float:
        """The fraction that is aligned, of the ciphertext or the plaintext, whichever is higher."""
        aligned_count = sum(len(token.text or "") for token in self.tokens)
        return max(self.coverage, aligned_count / len(self.alignment.plaintext.letters))

    def estimate_confidences(self) -> list[float]:
        """Return the confidence of each token's value."""
        contradicted_codes = {contradiction.code for contradiction in self.key.contradictions}
        confidences = {
            code: _estimate_confidence(self.key, code, self.agreement, code in contradicted_codes)
            for code in {token.code for token in self.tokens} & self.key.values.keys()
        }
        return [
            0.0 if token.value is None else confidences.get(token.code, _ILLEGIBLE_TOKEN_CONFIDENCE)
            for token in self.tokens
        ]

    def find_word_starts(self) -> list[bool]:
        """Return whether a word starts at each token: by the plaintext, or else by the model."""
        plaintext, spans = self.alignment.plaintext, self.alignment.spans
        values = [token.value for token in self.tokens]
        predictions = [False] * len(values)
        if (not plaintext.has_spaces or None in spans) and SPACE not in values:
            predictions = predict_word_starts(values, plaintext.language)
        is_boundary = plaintext.is_word_boundary.tolist()
        return [
            is_boundary[span.start] and bool(value) if span and plaintext.has_spaces else prediction
            for span, value, prediction in zip(spans, values, predictions, strict=True)
        ]


def assess_alignment(
    alignment: TokenAlignment, key: RecoveredKey, first_index: int = 0
) -> AssessedAlignment:
    """Assess `alignment`, whose tokens are those of `key` from `first_index` on."""
    cipher_tokens = alignment.ciphertext.tokens
    tokens = key.tokens[first_index : first_index + len(cipher_tokens)]
    conflicts = [
        Conflict(index, token.symbol, token.page, token.line, evidence.value, evidence.text or "")
        for index, (token, evidence) in enumerate(zip(cipher_tokens, tokens, strict=True))
        if evidence.is_confirmed is False
    ]
    confirmed_codes = [token.code for token in tokens if token.is_confirmed]
    # A value that comes from the plaintext uses up one of its code's occurrences.
    repeat_count = sum(
        1 - (key.sources[code] == "plaintext") / key.support[code]
        for code in confirmed_codes
        if "".join(key.values.get(code, ())).strip()
    )
    checked_count = repeat_count + len(conflicts)
    agreement = round(repeat_count / checked_count, _DECIMALS) if checked_count else 0.0
    coverage = sum(span is not None for span in alignment.spans) / len(tokens)
    strong_count = sum(key.support[code] >= _MIN_STRONG_SUPPORT for code in confirmed_codes)
    is_supported = strong_count / len(tokens) >= _MIN_STRONG_FRACTION * coverage
    min_agreement = _MIN_SUPPORTED_AGREEMENT if is_supported else _MIN_AGREEMENT
    unaligned_texts = _find_unaligned_texts(alignment)

    refusal = None
    # Too few repeats are no evidence either way, so a flawless alignment needs only to be likely.
    if not conflicts and coverage == 1 and not unaligned_texts and _is_likely(alignment):
        agreement = 1.0
    elif conflicts and agreement < min_agreement:
        refusal = (
            f"only {floor(100 * agreement)}% of the repeated codes keep their value, "
            f"and at least {min_agreement:.0%} must"
        )
    elif key.score <= _MIN_SCORE_NATS or not checked_count:
        refusal = (
            f"the agreement may be a coincidence: only {round(repeat_count):,} of "
            f"{len(tokens):,} tokens confirm a value"
        )
    return AssessedAlignment(
        alignment=alignment,
        key=key,
        tokens=tokens,
        agreement=agreement,
        coverage=round(coverage, _DECIMALS),
        conflicts=conflicts,
        unaligned_texts=unaligned_texts,
        refusal=refusal,
    )


def _is_likely(alignment: TokenAlignment) -> bool:
    probabilities = (span.probability if span else 0.0 for span in alignment.spans)
    return fmean(probabilities) >= _MIN_MEAN_PROBABILITY


def _estimate_confidence(
    key: RecoveredKey, code: str, agreement: float, is_contradicted: bool
) -> float:
    """Return the confidence of the value of `code`.

    One occurrence is as reliable as its span and the plaintext, and each repeat adds to that.
    """
    source, support, spans = key.sources[code], key.support[code], key.spans[code]
    if source == "pin":
        return 1.0
    if source == "key" and is_contradicted:
        return _CONTRADICTED_ENTRY_CONFIDENCE
    single_confidence = sum(span.probability for span in spans) / max(len(spans), 1) * agreement
    margin = 2 * support - len(spans)
    if margin > 0:
        confidence = 1 - (1 - single_confidence) ** margin
    else:
        bonus = _CONFIDENCE_PER_SUPPORT * min(support, _MAX_COUNTED_SUPPORT)
        confidence = _MINORITY_CONFIDENCE_FACTOR * single_confidence + bonus
    return round(max(confidence, _GIVEN_ENTRY_CONFIDENCE * (source == "key")), _DECIMALS)


def _find_unaligned_texts(alignment: TokenAlignment) -> list[tuple[int, str]]:
    """Return each run of letters that has no token or cleartext, with the next token's index."""
    tokens, letters = alignment.ciphertext.tokens, alignment.plaintext.letters
    texts, position = [], 0
    for index, span in enumerate(alignment.spans):
        if span:
            if span.start > position:
                texts.append((index, letters[position : span.start]))
            position = max(position, span.end)
    if alignment.cleartext_letter_count:  # then the letters at a break or the end are cleartext
        return [(index, text) for index, text in texts if tokens[index].separator < Separator.BREAK]
    if position < len(letters):
        texts.append((len(tokens), letters[position:]))
    return texts
