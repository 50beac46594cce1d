"""The entries of a key that a text uses, grouped by their value."""

from collections import Counter
from typing import NamedTuple

from decifra.decoding.results import Decipherment, ValueSource
from decifra.keys import DOUBLE
from decifra.reports.interlinear import format_value


class UsedEntry(NamedTuple):
    """A code, with the number of tokens that have one of its values."""

    code: str
    token_count: int
    source: ValueSource


def build_key_table(result: Decipherment) -> list[tuple[str, list[UsedEntry]]]:
    """Return each displayed value with its codes, the most frequent first. Letters come first.

    Illegible and emended tokens are left out.
    """
    key = getattr(result, "key", {})
    counts: Counter[tuple[str, str, ValueSource]] = Counter()
    for index, token in enumerate(result.ciphertext.tokens):
        source, value = result.sources[index], result.get_spelling(index)
        if not token.is_illegible and source != "emendation":
            if key.get(token.code) == DOUBLE:  # The token has the letter that the sign repeats.
                value = DOUBLE
            counts[format_value(value), token.code, source] += 1
    entries_by_value: dict[str, list[UsedEntry]] = {}
    for (label, code, source), count in counts.most_common():
        entries_by_value.setdefault(label, []).append(UsedEntry(code, count, source))
    return sorted(
        entries_by_value.items(),
        key=lambda item: (not item[0][0].isalpha(), len(item[0]) > 1, item[0].lower()),
    )
