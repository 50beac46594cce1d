"""Texts with `# key: value` headers, and frequency lists, as HistCorp publishes them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from decifra.errors import DecifraError
from decifra.models.bare_ngrams import RawNgrams

_HEADER = re.compile(r"(?:\s*#[^\r\n]*)*")
_YEAR = re.compile(r"(?<!\d)(?:0[5-9]|1\d|20)\d\d(?!\d)")
_DATE_KEY = re.compile(r"date|year|period|time", re.IGNORECASE)
_IGNORED_KEY = re.compile(  # fields whose numbers are not the date of the text
    r"word|token|size|id\b|url|licen|edit|release|download|modif|digit", re.IGNORECASE
)
_FREQUENCY_ROW = re.compile(r"(.*?[^\s,;])[ \t,;]+(\d{1,15})\s*")
_BOUNDARY_TAG = re.compile(r"</?\w+>")
_WORD_BOUNDARY = re.compile(rf"{_BOUNDARY_TAG.pattern}|[_#▁␣]")

# Format detection examines a sample from the start of the file.
_SAMPLE_LENGTH = 20_000  # characters
_SAMPLE_ROWS = 300
_MIN_MATCHING_FRACTION = 0.9
_MAX_ROW_LENGTH = 200  # characters, exclusive
_MAX_ROW_FIELDS = 7

_MAX_ORDER = 7
_MAX_DISTINCT_CHARACTERS = 250  # their indices must fit in one byte
_MAX_WORDS = 2_000_000  # in the text generated from a word list
_ITEMS_PER_BLOCK = 200_000


def split_header(text: str) -> tuple[list[str], str]:
    """Return the leading `#` lines of `text` without their markers, and the remaining text."""
    match = _HEADER.match(text)
    end = match.end() if match else 0
    return [line.strip("# \t") for line in text[:end].splitlines()], text[end:]


def find_year(header_lines: Iterable[str], file_name: str) -> int | None:
    """Return the midpoint of the years in a date field, or else `file_name`, or else any field."""
    fields = [line.partition(":")[::2] for line in header_lines]
    fields = [(key, value) for key, value in fields if not _IGNORED_KEY.search(key)]
    dates = [value for key, value in fields if _DATE_KEY.search(key)]
    for text in (*dates, file_name, *(value for _, value in fields)):
        if years := [int(year) for year in _YEAR.findall(text)]:
            return (min(years) + max(years)) // 2
    return None


def is_frequency_list(text: str) -> bool:
    """Return whether nearly all the first rows of `text` are an item and a count."""
    rows = [row for row in text[:_SAMPLE_LENGTH].splitlines() if row.strip()][:_SAMPLE_ROWS]
    match_count = sum(bool(_match_row(row)) and len(row.split()) <= _MAX_ROW_FIELDS for row in rows)
    return match_count >= max(2, _MIN_MATCHING_FRACTION * (len(rows) - 1))


def parse_frequencies(blocks: Iterable[str]) -> Counter[str]:
    """Return the positive count of each item. A row without a count, as a heading, is skipped."""
    counts: Counter[str] = Counter()
    for block in blocks:
        for row in block.splitlines():
            if match := _match_row(row):
                counts[match[1].strip()] += int(match[2])
    return +counts


def parse_character_ngrams(counts: Mapping[str, int], source_name: str) -> RawNgrams | None:
    """Return `counts` as character n-grams, or None if its items are words.

    They are n-grams if nearly all have one length, or have spaces between single characters.
    """
    separated_count = 0
    entries: list[tuple[str, int]] = []
    for item, count in counts.items():
        fields = _WORD_BOUNDARY.sub("\0", item).split()
        is_separated = len(fields) > 1 and max(map(len, fields)) == 1
        separated_count += is_separated
        entries.append((("" if is_separated else " ").join(fields).replace("\0", " "), count))
    length_counts = Counter(len(ngram) for ngram, _ in entries)
    order, modal_count = max(length_counts.items(), key=lambda item: item[1], default=(0, 0))
    min_matching_count = _MIN_MATCHING_FRACTION * len(entries)
    if not 0 < order <= _MAX_ORDER or max(modal_count, separated_count) < min_matching_count:
        return None
    entries = [(ngram, count) for ngram, count in entries if len(ngram) == order]
    character_counts = Counter("".join(ngram for ngram, _ in entries))
    characters = [
        character for character, _ in character_counts.most_common(_MAX_DISTINCT_CHARACTERS)
    ]
    if len(characters) < 2:
        raise DecifraError(
            f"{source_name}: too few n-grams of letters: got {len(characters)} distinct "
            "character, expected at least 2"
        )
    index_of = {character: index for index, character in enumerate(characters)}
    indices = np.array(
        [[index_of.get(character, len(characters)) for character in ngram] for ngram, _ in entries],
        np.uint8,
    )
    ngram_counts = np.array([count for _, count in entries], np.float64)
    return RawNgrams([*characters, "?"], indices.T, ngram_counts)


def generate_text(counts: Mapping[str, int]) -> Iterator[str]:
    """Yield blocks of text in which each item of `counts` occurs about as often as its count.

    The order is a fixed random permutation. Counts are scaled down to fit `_MAX_WORDS`.
    """
    items = [_BOUNDARY_TAG.sub(" ", item) for item in counts]
    cumulative_counts = np.cumsum(np.array(list(counts.values()), np.float64))
    max_items = _MAX_WORDS / max(1, len(items[0].split()))
    scale = min(1, max_items / cumulative_counts[-1])
    repeats = np.diff(np.floor(cumulative_counts * scale + 0.5), prepend=0).astype(np.int64)
    indices = np.random.default_rng(0).permutation(np.repeat(np.arange(len(items)), repeats))
    for start in range(0, len(indices), _ITEMS_PER_BLOCK):
        yield " ".join(map(items.__getitem__, indices[start : start + _ITEMS_PER_BLOCK].tolist()))


def _match_row(row: str) -> re.Match[str] | None:
    return _FREQUENCY_ROW.fullmatch(row) if len(row) < _MAX_ROW_LENGTH else None
