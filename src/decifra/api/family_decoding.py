"""The part of `decode` that reads a text with a keyword, a column order or a square."""

from collections.abc import Sequence
from typing import Any

from decifra.analysis.letter_text import LetterText, select_letter_texts
from decifra.api.family_answer import split_answer
from decifra.ciphers.common.assessment import assess_known_key
from decifra.ciphers.common.keys import FamilyKey
from decifra.ciphers.common.request import FamilyRequest
from decifra.ciphers.transposition.key import TranspositionKey
from decifra.documents import Ciphertext, Document
from decifra.documents.segmentation import list_segmentations
from decifra.models.model import LanguageModel
from decifra.search.budget import SearchBudget

_COVERAGE_DECIMALS = 4


def decode_with_family_key(
    document: Document, key: FamilyKey, models: Sequence[LanguageModel], boundary: str | None
) -> dict[str, Any]:
    """Return the fields of a `Decoding` of `document`, except the file and the whole key."""
    ciphertext = _select_segmentation(document, key, boundary)
    request = FamilyRequest(
        [LetterText(ciphertext.tokens)],
        frozenset({key.family}),
        dict.fromkeys(models, 1.0),
        SearchBudget(),
    )
    answer = assess_known_key(request, key)
    ((tokens, word_starts, reading_order),) = split_answer(answer, [ciphertext])
    codes = [
        None if value is None else token.code
        for token, (_, value, _) in zip(ciphertext.tokens, tokens, strict=True)
    ]
    return {
        # The key is given, so a value is certain whether or not the text reads.
        "tokens": [token._replace(confidence=float(token.value is not None)) for token in tokens],
        "language": answer.model.language,
        "ciphertext": ciphertext,
        "word_starts": word_starts,
        "reading_order": reading_order,
        "coverage": round(1 - codes.count(None) / len(codes), _COVERAGE_DECIMALS),
        "opens": answer.verdict != "unsolved",
        "model": answer.model.name,
        "codes": codes,
        "warnings": ciphertext.warnings,
        "family": key.family.value,
    }


def _select_segmentation(document: Document, key: FamilyKey, boundary: str | None) -> Ciphertext:
    """Return the segmentation into letters, or the one that has the most codes of a table."""
    candidates = list_segmentations([document], boundary)
    if not (isinstance(key, TranspositionKey) and key.table):
        return select_letter_texts(candidates)[0][0]
    codes = {code.lower() for code in key.table}

    def compute_coverage(text: Ciphertext) -> float:
        return sum(token.code.lower() in codes for token in text.tokens) / len(text.tokens)

    return max(
        (text for (text,) in [*candidates.initial, candidates.symbols]), key=compute_coverage
    )
