"""Dated corpora in JSON Lines, and the model file built from their texts."""

import json
import lzma
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from decifra.errors import DecifraError
from decifra.models.corpus_counter import count_texts
from decifra.models.counts import STORED_ORDER
from decifra.models.periods import YearSizes, find_nearest_period
from decifra.models.storage import Period, serialize_model

_RECORD_ERRORS = ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError


class CorpusText(NamedTuple):
    """One document of a corpus. `year` is None if it is undated."""

    text: str
    year: int | None = None
    id: str = ""


def read_corpus(path: Path) -> Iterator[CorpusText]:
    """Yield the texts of a JSON Lines file, which is decompressed if `path` ends in `.xz`.

    Each line is an object with `text`, and optionally `year` and `id`.
    """
    line_number = 1
    try:
        open_file = lzma.open if path.suffix.lower() == ".xz" else open
        with open_file(path, "rt", encoding="utf-8-sig") as lines:
            for line in lines:
                if line.strip():
                    yield _parse_record(line)
                line_number += 1
    except OSError as error:
        raise DecifraError(f"{path}: {error.strerror or error}") from error
    except (EOFError, lzma.LZMAError) as error:
        raise DecifraError(f"{path}: the file is damaged or truncated") from error
    except UnicodeDecodeError as error:
        raise DecifraError(f"{path}: JSON Lines must be saved in UTF-8") from error
    except _RECORD_ERRORS as error:
        raise DecifraError(
            f"{path}, line {line_number}: expected a JSON object with a string "
            '"text" and an optional integer "year"'
        ) from error


def build_model(
    texts: Iterable[CorpusText],
    language: str,
    periods: list[Period] | Callable[[YearSizes], list[Period]],
    compact: bool = False,
) -> bytes:
    """Return the bytes of a model file for `texts`; see `serialize_model` for `compact`.

    `periods` is a list, or a function that chooses one from the amount of text in each year.
    Periods that get no text are omitted.
    """
    sizes: YearSizes = Counter()

    def label_texts() -> Iterator[tuple[int | None, str]]:
        for text in texts:
            sizes[text.year] += len(text.text)
            yield text.year, text.text

    @cache
    def get_periods() -> list[Period]:  # first called when `sizes` is complete
        return periods(sizes) if callable(periods) else periods

    alphabet, counts = count_texts(
        label_texts(), language, lambda year: find_nearest_period(get_periods(), year)
    )
    stored_counts = {
        replace(period, letters=int(counts[period].ngrams.table.counts.sum())): counts[period]
        for period in get_periods()
        if period in counts and len(counts[period].ngrams.table.keys)
    }
    if not stored_counts or len(alphabet.letters) < 2:
        raise DecifraError(
            f"the training text has too few letters: expected at least {STORED_ORDER} in one "
            "period, in an alphabet of at least 2"
        )
    return serialize_model(language, alphabet, stored_counts, compact)


def _parse_record(line: str) -> CorpusText:
    record = json.loads(line)
    text, year = record["text"], record.get("year")
    if not isinstance(text, str):
        raise TypeError(f"text must be a string, got {type(text).__name__}")
    return CorpusText(text, None if year is None else int(year), str(record.get("id", "")))
