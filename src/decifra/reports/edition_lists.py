"""The wording of headings, apparatus entries and likely scribal errors, which all formats share."""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import PurePath

from decifra.decoding.results import Decipherment
from decifra.edition import Edition
from decifra.edition.apparatus import ApparatusEntry
from decifra.reports.interlinear import format_value
lazy from decifra.edition.scribal_errors import ScribalError

SCRIBAL_ERRORS_HEADING = "Likely errors of the scribe, the transcription or the key"
_CONTEXT_TOKEN_COUNT = 10  # on each side of a likely error


def list_headings(editions: Sequence[Edition]) -> list[str]:
    """Return each file's path below the directory that all share, which is not for publication."""
    paths = [PurePath(edition.result.file).parts for edition in editions]
    levels = zip(*(parts[:-1] for parts in paths), strict=False)
    shared_count = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return ["/".join(parts[shared_count:]) for parts in paths]


def describe_emendations(entry: ApparatusEntry) -> str:
    """Return each emended symbol of `entry` with its two values, such as `31: v → w`."""
    return "; ".join(
        f"{symbol}: {format_value(original_value)} → {format_value(value)}"
        for symbol, original_value, value in entry.emendations
    )


def describe_apparatus_entry(entry: ApparatusEntry) -> str:
    """Return `entry` as an apparatus prints it, such as `Line 5: town] tovn (31: v → w)`."""
    return f"Line {entry.line}: {entry.lemma}] {entry.reading} ({describe_emendations(entry)})"


def describe_scribal_error(result: Decipherment, error: ScribalError) -> str:
    """Return a sentence with the correction, and the words around it as they would then read."""
    correction = f"probably for {error.correction}" if error.correction else "probably surplus"
    description = (
        f"Line {error.line}: {error.symbol} gives {error.value}, {correction} "
        f"({error.probability:.0%})"
    )
    if result.reading_order is not None:  # Adjacent tokens are then not adjacent letters.
        return description
    start = max(0, error.token - _CONTEXT_TOKEN_COUNT)
    context = ""
    for index in range(start, min(len(result.tokens), error.token + _CONTEXT_TOKEN_COUNT + 1)):
        spelling = f"⟨{error.correction}⟩" if index == error.token else result.get_spelling(index)
        context += " " * result.word_starts[index] + ("?" if spelling is None else spelling)
    return f"{description}: …{' '.join(context.split())}…"
