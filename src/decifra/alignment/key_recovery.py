"""Derive a key from a token alignment, and find the given entries that it contradicts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from decifra.keys import DOUBLE
from decifra.keys.values import DoublingExpander
lazy from decifra.alignment.consensus import choose_values
lazy from decifra.alignment.known_values import KnownValues, fold_letters
lazy from decifra.alignment.lattice import MAX_VALUE_LENGTH
lazy from decifra.alignment.plaintext import ILLEGIBLE_LETTER, AlignedSpan, KnownPlaintext
lazy from decifra.alignment.token_alignment import TokenAlignment

type EntrySource = Literal["key", "plaintext", "pin"]

# The plaintext replaces a given entry if it has another value this many more times. One token
# alone may be a scribe's or an editor's error.
_MIN_REPLACEMENT_LEAD = 2


class Contradiction(NamedTuple):
    """A given entry whose code is more often aligned with another value."""

    code: str
    value: str  # as given; the first, if the code has several
    found: str  # the most frequent value in the plaintext
    count: int  # type: ignore[assignment]  # the tokens that are aligned with `found`
    support: int  # the tokens that are aligned with a given value
    is_replaced: bool  # whether the recovered key has `found` in place of `value`


class TokenEvidence(NamedTuple):
    """One token's value by the key, and what the plaintext says of it."""

    code: str  # the token's code, or the alternative reading that the plaintext confirms
    value: str | None
    text: str | None  # its aligned letters
    is_confirmed: bool | None  # whether `text` is `value`; None if `text` is absent or illegible


@dataclass(frozen=True)
class RecoveredKey:
    """The values of the codes that occur in an alignment, with their evidence."""

    values: dict[str, list[str]]  # the most frequent first; empty if no letters are aligned
    sources: dict[str, EntrySource]
    spans: dict[str, list[AlignedSpan]]
    support: Counter[str]  # by code: the number of confirmed tokens
    contradictions: list[Contradiction]  # the most frequent first
    tokens: list[TokenEvidence]
    score: float  # of the alignment, in nats above the null model


def recover_key(alignment: TokenAlignment, known: KnownValues) -> RecoveredKey:
    """Return the key that `alignment` implies, together with the `known` values."""
    tokens, plaintext = alignment.ciphertext.tokens, alignment.plaintext
    texts = alignment.list_aligned_texts()
    codes = _select_readings(alignment, texts, known)
    spans_by_code: dict[str, list[AlignedSpan]] = {}
    for token, code, span in zip(tokens, codes, alignment.spans, strict=True):
        if not token.is_illegible:
            spans_by_code.setdefault(code, []).extend([span] if span else [])

    values: dict[str, list[str]] = {}
    sources: dict[str, EntrySource] = {}
    contradictions = []
    for code, spans in spans_by_code.items():
        given_values, is_pinned = list(known.get_values(code)), code in known.pins
        found_values = choose_values(spans, plaintext)
        contradiction = _find_contradiction(code, given_values, found_values, spans, plaintext)
        if contradiction and is_pinned:
            contradiction = contradiction._replace(is_replaced=False)
        if contradiction:
            contradictions.append(contradiction)
        if not given_values or (contradiction and contradiction.is_replaced):
            values[code], sources[code] = found_values, "plaintext"
        else:
            values[code], sources[code] = given_values, "pin" if is_pinned else "key"

    evidence = []
    expander = DoublingExpander(letters_only=True)
    for code, text in zip(codes, texts, strict=True):
        options = [expander.expand_value(value) for value in values.get(code, [])]
        is_given = sources.get(code, "plaintext") != "plaintext"
        evidence.append(_read_token(code, options, text, plaintext.language if is_given else None))
        expander.append_value(evidence[-1].value)
    return RecoveredKey(
        values=values,
        sources=sources,
        spans=spans_by_code,
        support=Counter(token.code for token in evidence if token.is_confirmed),
        contradictions=sorted(contradictions, key=lambda item: item.support - item.count),
        tokens=evidence,
        score=alignment.score,
    )


def _select_readings(
    alignment: TokenAlignment, texts: Sequence[str | None], known: KnownValues
) -> list[str]:
    """Return each token's code, or its first alternative that has its aligned letters elsewhere."""
    tokens, language = alignment.ciphertext.tokens, alignment.plaintext.language
    codes = [token.code for token in tokens]
    pairs = list(zip(tokens, texts, strict=True))
    attested = {(token.code, text) for token, text in pairs if not token.alternatives}

    def has_value(code: str, text: str) -> bool:
        given_forms = (fold_letters(value, language) for value in known.get_values(code))
        return (code, text) in attested or fold_letters(text, language) in given_forms

    for index, (token, text) in enumerate(pairs):
        if token.alternatives and text is not None:
            readings = (token.code, *token.alternatives)
            codes[index] = next((code for code in readings if has_value(code, text)), token.code)
    return codes


def _read_token(
    code: str, options: Sequence[str | None], text: str | None, folding_language: str | None
) -> TokenEvidence:
    """Return the evidence of a token whose code has the values `options`.

    `folding_language` is None if they come from the plaintext, and so have its exact spelling.
    """
    value = next(iter(options), None)
    if text is None or ILLEGIBLE_LETTER in text:
        return TokenEvidence(code, value, text, None)
    if value is None or text in options:
        return TokenEvidence(code, text, text, True)
    if folding_language is None:
        return TokenEvidence(code, value, text, value.strip() == text)
    for option in options:
        if fold_letters(option or "", folding_language) == fold_letters(text, folding_language):
            return TokenEvidence(code, option, text, True)
    return TokenEvidence(code, value, text, False)


def _find_contradiction(
    code: str,
    given_values: Sequence[str],
    found_values: Sequence[str],
    spans: Sequence[AlignedSpan],
    plaintext: KnownPlaintext,
) -> Contradiction | None:
    """Return the contradiction if more `spans` have the first found value than any given one."""
    if not given_values or not found_values:
        return None
    letters, language = plaintext.letters, plaintext.language
    if any(len(fold_letters(value, language)) > MAX_VALUE_LENGTH for value in given_values):
        return None  # no span is long enough to confirm it

    def count_spans(values: Sequence[str]) -> int:
        forms = {fold_letters(value, language) for value in values if value != DOUBLE}
        return sum(
            fold_letters(text, language) in forms
            or (DOUBLE in values and text == letters[start - 1 : start] != "")
            for start, end, _ in spans
            if ILLEGIBLE_LETTER not in (text := letters[start:end])
        )

    count, support = count_spans(found_values[:1]), count_spans(given_values)
    if count <= support:
        return None
    is_replaced = count - support >= _MIN_REPLACEMENT_LEAD
    return Contradiction(code, given_values[0], found_values[0], count, support, is_replaced)
