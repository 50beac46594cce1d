"""The descriptions and totals of the sources on which a result's values rest."""

from collections import Counter

from decifra.decoding.results import VALUE_SOURCES, Decipherment, ValueSource

SOURCE_DESCRIPTIONS: dict[ValueSource, str] = {
    "key": "from a known key",
    "plaintext": "from a known plaintext",
    "search": "found by the search",
    "pin": "pinned by the editor",
    "emendation": "emended by the editor",
}


def list_used_sources(result: Decipherment) -> list[ValueSource]:
    """Return the sources that gave a token its value, the most frequent first."""
    totals = result.source_totals
    return sorted(filter(totals.__getitem__, VALUE_SOURCES), key=lambda source: -totals[source])


def needs_source_marks(result: Decipherment) -> bool:
    """Return whether the values rest on several sources, or on the editor's emendations."""
    return len(list_used_sources(result)) > 1 or "emendation" in result.sources


def describe_source_totals(result: Decipherment) -> str:
    """Return one line with the number of tokens, and of key entries, from each source."""
    totals = result.source_totals
    token_totals = [f"{source} {count:,}" for source, count in totals.items() if count]
    entry_counts = Counter(result.key_sources.values())
    entry_totals = [
        f"{source} {entry_counts[source]:,}" for source in VALUE_SOURCES if entry_counts[source]
    ]
    return (
        f"Tokens by source: {', '.join(token_totals)}. "
        f"Key entries by source: {', '.join(entry_totals) or 'none'}."
    )
