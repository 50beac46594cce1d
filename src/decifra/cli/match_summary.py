"""Reduce a `Matching` to what `decifra match` prints, so that a worker can return it cheaply."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from decifra.api.matching import Archive, Matching, MatchSignature
from decifra.api.sources import Source
from decifra.cli.repairs import repair_source
from decifra.documents import Notice
from decifra.keys import Key

_MAX_LANGUAGES_PER_KEY = 3


class MatchSummary(NamedTuple):
    """The output for one file, without the archive that its `Matching` refers to."""

    warnings: list[Notice]
    signature: MatchSignature
    record: dict[str, Any]  # empty unless the output is JSON
    text: str  # empty if the output is JSON


def summarize_match(
    archive: Archive,
    source: Source,
    rules: list[str],
    boundary: str | None,
    top_count: int,
    as_json: bool,
    encoding: str | None,
) -> MatchSummary:
    """Match `source` against `archive`, and rank the languages for the best `top_count` keys."""
    matching = archive.match(repair_source(source, rules, encoding), boundary=boundary)
    record = matching.to_json(top_count) if as_json else {}
    text = "" if as_json else _format_matching(matching, top_count)
    return MatchSummary(matching.warnings, matching.signature, record, text)


@dataclass
class WorkerMatcher:
    """A picklable matcher. It holds only `keys`, from which each worker builds its own archive."""

    keys: list[Key] | None
    archive_options: dict[str, Any]
    summarize: Callable[[Archive, Source], MatchSummary]

    @cached_property
    def archive(self) -> Archive:
        return Archive(self.keys, **self.archive_options)

    def __call__(self, source: Source) -> MatchSummary:
        return self.summarize(self.archive, source)


def _format_matching(matching: Matching, top_count: int) -> str:
    """Return a table of the best `top_count` keys, extended to all that open the letter."""
    open_count = sum(key_match.opens for key_match in matching.ranking)
    verdicts = {0: "no key opens it", 1: "1 key opens it"}
    verdict = verdicts.get(open_count, f"{open_count} keys open it")
    rows = [f"{matching.file}: {verdict}, of {len(matching.ranking):,} tried"]
    if best_matches := matching.ranking[: max(top_count, open_count)]:
        rows.append(f"  opens  score  {'languages, words found':<26} key")
    for rank, key_match in enumerate(best_matches):
        fits = key_match.languages[:_MAX_LANGUAGES_PER_KEY] if rank < top_count else []
        languages = ", ".join(f"{fit.language} {fit.words_found:.0%}" for fit in fits)
        rows.append(
            f"  {'yes' if key_match.opens else 'no':<5} {key_match.score:>6.2f}  "
            f"{languages or key_match.language:<26} {key_match.key}"
        )
    return "\n".join(rows)
