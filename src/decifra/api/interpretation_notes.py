"""The notes that say which characters of a file a solution took for cipher."""

from collections.abc import Iterable
from itertools import chain

from decifra.documents import Ciphertext
from decifra.documents.segmentation import Segmentation
from decifra.documents.segmentation.interpretation_inference import PUNCTUATION_MARKS


def describe_interpretation(chosen: Segmentation, searched: Iterable[Segmentation]) -> list[str]:
    """Return sentences on how `chosen` reads the file, and on the `searched` ones that lost."""
    clauses, rivals = _list_choices(chosen), list(map(_list_choices, searched))
    notes = [f"In this file, {'; '.join(clauses)}."] if clauses else []
    rejected = [clause for clause in dict.fromkeys(chain(*rivals)) if clause not in clauses]
    if rejected:
        notes.append(f"It scores worse to assume that {'; or '.join(rejected)}.")
    elif any(rival != clauses for rival in rivals):
        notes.append("Reading those characters as cipher symbols of their own scores worse.")
    if marks := sorted({mark for text in chosen for mark in _find_symbolic_marks(text)}):
        notes.append(f"These signs are read as cipher symbols: {' '.join(marks)}")
    return notes


def _list_choices(texts: Segmentation) -> list[str]:
    clauses = (clause for text in texts for clause in text.interpretation.describe_choices())
    return list(dict.fromkeys(clauses))


def _find_symbolic_marks(text: Ciphertext) -> set[str]:
    """Return the punctuation marks that are codes of `text`, unless it has no other codes."""
    codes = {token.code for token in text.tokens if not token.is_illegible}
    return codes & PUNCTUATION_MARKS if any(map(str.isalnum, codes)) else set()
