"""Format a `Solution` as text for the terminal."""

import textwrap
from collections import Counter

from decifra.api.misfit_spans import count_unread_tokens
from decifra.api.solution import Solution, SolutionKey
from decifra.cli.scribal_errors import format_scribal_errors
from decifra.decoding.results import LOW_CONFIDENCE_THRESHOLD
from decifra.keys import DOUBLE, NULL, SPACE
from decifra.reports.sources import describe_source_totals
from decifra.text.languages import get_language

_LINE_WIDTH = 100  # characters
_MAX_CANDIDATE_LENGTH = 2000  # characters of an unsolved plaintext
_MAX_DOUBTFUL_SYMBOLS = 15
_MAX_ALTERNATIVES = 3  # for each doubtful symbol
_SPECIAL_VALUE_LABELS = {NULL: "null", SPACE: "space", None: "unknown", DOUBLE: "doubling"}


def format_solution(solution: Solution, printed_keys: set[str] | None = None) -> str:
    """Return the verdict and notes, with the reading, key and doubts unless it is unsolved.

    A key that is in `printed_keys` is only referred to, and any other is added to it.
    """
    notes = "\n".join(textwrap.fill(note, _LINE_WIDTH) for note in solution.notes)
    if solution.verdict == "unsolved":
        sections = [_format_unsolved(solution), notes]
    else:
        reading = solution.format_reading(mark_low_confidence=True)
        has_table = solution.family_key is None or solution.family_key.substitution
        key_table = _format_key(solution.key, "Key") if has_table else ""
        if key_table and printed_keys is not None:
            if key_table in printed_keys:
                key_table = "The key is the one above."
            else:
                printed_keys.add(key_table)
        sections = [
            reading,
            notes,
            key_table,
            *(
                _format_key(span.key, f"Key of tokens {span.start + 1:,} to {span.end:,}")
                for span in solution.misfit_spans
                if span.key
            ),
            _format_given_symbols(solution),
            _format_doubtful_symbols(solution) if solution.alternatives else "",
            format_scribal_errors(solution),
        ]
    return "\n\n".join(filter(None, [_format_heading(solution), *sections]))


def _format_heading(solution: Solution) -> str:
    verdict = f"{solution.file}: {solution.verdict}"
    if solution.verdict != "unsolved":
        confidences = [token.confidence for token in solution.tokens if token.value is not None]
        counted_tokens = len(confidences) + count_unread_tokens(solution.misfit_spans)
        expected_accuracy = sum(confidences) / max(1, counted_tokens)
        verdict += (
            f", {get_language(solution.language).name} (model {solution.model})"
            f", about {expected_accuracy:.0%} right"
        )
    return (
        f"{verdict}\n{len(solution.tokens):,} tokens of {len(solution.key):,} symbols; "
        f"{solution.ciphertext.boundary}; {solution.search_seconds:.2f} s"
        f"{', stopped early' if solution.cut_short else ''}"
    )


def _format_unsolved(solution: Solution) -> str:
    """Return the best candidate of a search that was stopped early, or else the failure."""
    if solution.reading:
        return f"The given values, with ? for the codes that stay unsolved:\n{solution.reading}"
    if not solution.shares_key:
        return ""
    if not solution.cut_short:
        return "No key was found that gives a readable text."
    language_name = get_language(solution.language).name
    plaintext = textwrap.fill(solution.plaintext[:_MAX_CANDIDATE_LENGTH], _LINE_WIDTH)
    return f"The best guess so far ({language_name}), which is not a reading:\n{plaintext}"


def _format_value(value: str | list[str] | None) -> str:
    if isinstance(value, list):
        return "/".join(map(_format_value, value))
    return _SPECIAL_VALUE_LABELS.get(value) or str(value)


def _format_key(key: SolutionKey, title: str) -> str:
    """Return each value with its symbols, single letters first."""
    symbols_by_label: dict[str, list[str]] = {}
    for symbol in sorted(key, key=lambda symbol: (len(symbol), symbol)):
        symbols_by_label.setdefault(_format_value(key[symbol]), []).append(symbol)
    label_width = max(map(len, symbols_by_label), default=0)
    rows = (
        textwrap.fill(
            " ".join(symbols_by_label[label]),
            _LINE_WIDTH,
            initial_indent=f"  {label:<{label_width}}  ",
            subsequent_indent=" " * (label_width + 4),
            break_on_hyphens=False,
        )
        for label in sorted(symbols_by_label, key=lambda label: (len(label) > 1, label))
    )
    return "\n".join([title, *rows])


def _format_given_symbols(solution: Solution) -> str:
    """Return the totals by source, and the symbols whose values the search did not find."""
    symbols_by_source: dict[str, list[str]] = {}
    for symbol, source in solution.key_sources.items():
        if source != "search":
            symbols_by_source.setdefault(source, []).append(symbol)
    rows = [
        textwrap.fill(f"  {source}: {' '.join(symbols)}", _LINE_WIDTH, subsequent_indent="    ")
        for source, symbols in symbols_by_source.items()
    ]
    return "\n".join([describe_source_totals(solution), *rows])


def _format_doubtful_symbols(solution: Solution) -> str:
    """Return the most frequent low-confidence symbols with their likeliest values."""
    misfit_indices = {
        index for span in solution.misfit_spans for index in range(span.start, span.end)
    }
    token_counts = Counter(
        solution.ciphertext.tokens[index].code
        for index, (_, value, confidence) in enumerate(solution.tokens)
        if confidence < LOW_CONFIDENCE_THRESHOLD
        and value is not None
        and index not in misfit_indices
    )
    # A token may be doubtful only because it lies near a misfit span, and its symbol is not.
    for symbol in list(token_counts) if solution.misfit_spans else ():
        if any(
            chance >= LOW_CONFIDENCE_THRESHOLD
            for _, chance in solution.alternatives.get(symbol, ())
        ):
            del token_counts[symbol]
    rows = []
    for symbol, token_count in token_counts.most_common(_MAX_DOUBTFUL_SYMBOLS):
        alternatives = ", ".join(
            f"{_format_value(value)} {probability:.0%}"
            for value, probability in solution.alternatives.get(symbol, [])[:_MAX_ALTERNATIVES]
        )
        rows.append(f"  {symbol} ({token_count}x): {alternatives}")
    if len(token_counts) > _MAX_DOUBTFUL_SYMBOLS:
        rows.append(f"  and {len(token_counts) - _MAX_DOUBTFUL_SYMBOLS} rarer symbols")
    return (
        "\n".join(["Doubtful, and marked above by a dot under the letter", *rows]) if rows else ""
    )
