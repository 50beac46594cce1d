"""Inference of the boundary between codes from a sample of a document.

In each result, `char` stands for any segmentation of undelimited symbols.
"""

import re
from collections import Counter
from itertools import compress, pairwise
from operator import sub

from decifra.documents.boundary import CHAR_BOUNDARY, DELIMITER_CHARACTERS, DELIMITERS, Boundary
from decifra.documents.ciphertext import Separator
from decifra.documents.document import Document
from decifra.documents.segmentation.delimited import find_group_ranges
from decifra.documents.segmentation.regular_groups import has_dependent_digits, has_recurring_groups
from decifra.documents.symbol_columns import SymbolColumns
from decifra.documents.text_sample import (
    compute_match_fraction,
    create_sample,
    has_regular_groups,
    split_items,
)

_SPACE_BOUNDARY, _GAP_BOUNDARY = Boundary("space"), Boundary("gap")

# DECODE transcriptions.
_DECODE_SAMPLE_SYMBOLS = 20_000
_DECODE_DELIMITER_NAMES = ("dot", "comma", "bar", "semicolon")
_MIN_DELIMITER_SYMBOL_FRACTION = 0.14  # of the symbols, for a punctuation mark to end each code
_MIN_UNSPACED_CODE_FRACTION = 0.25  # of the items: numbers typed without inner spaces
_MAX_CODE_LENGTH = 4  # symbols
_MIN_DIGIT_SYMBOL_FRACTION = 0.5
# Of the symbols, those in groups of code length: wide gaps may be, or surely are, the boundary.
_POSSIBLE_GAP_FRACTION, _CERTAIN_GAP_FRACTION = 0.6, 0.8
# The same where letters are frequent. The groups may then be words, so the limits are higher.
_POSSIBLE_LETTER_GAP_FRACTION, _CERTAIN_LETTER_GAP_FRACTION = 0.7, 0.9
_MAX_LETTER_CODE_LENGTH = 3  # symbols
_MIN_GAP_SEPARATOR_FRACTION = 0.2  # of the symbols, that follow a wide gap

# Plain files. Fractions are of the sampled items unless stated.
_MAX_ALPHABET_SIZE = 500  # distinct items
_MAX_SINGLETON_FRACTION = 0.2  # items that occur once: rare in an alphabet, frequent among words
_MAX_DISTINCT_FRACTION = 0.5  # with more distinct items, they are less likely to be codes
_MIN_NUMERIC_FRACTION = 0.8
_MAX_LONG_NUMBER_FRACTION = 0.05  # numbers of five digits or more
_MAX_MEAN_CODE_LENGTH = 3  # characters
_MIN_DELIMITED_FRACTION = 0.55  # of the positions between items, that have the delimiter
_MIN_WELL_FORMED_FRACTION = 0.9  # items that are alphanumeric or a single character
_MIN_MARKED_NUMBER_FRACTION = 0.85  # numbers with a mark or a letter, such as 82d and 192.10-
_MARKED_NUMBER = r"\d{1,4}(?:\.\d{1,2})?\D{0,5}|\D\d{1,4}"
_MIN_CODE_NUMBER_FRACTION = 0.97  # numbers short enough for a code book; words are often longer
_MAX_NUMBER_LENGTH = 6  # digits
_CODE_NUMBER = rf"\d{{1,{_MAX_NUMBER_LENGTH}}}"
_MORSE_TEXT = re.compile(r"[.·•_–—−/|\s-]+")
_MIN_MORSE_ITEM_COUNT = 5

# Word-gap characters in plain files. Rates are per code.
_GAP_CHARACTERS = "/|,;-."
_STRONG_GAP_CHARACTERS = "/|"  # may be a gap even without surrounding whitespace
_MIN_PURELY_NUMERIC_FRACTION = 0.97
_MIN_ALPHANUMERIC_FRACTION = 0.98
_MIN_NUMERIC_GAP_RATE, _MIN_ALPHANUMERIC_GAP_RATE, _MIN_GAP_RATE = 0.04, 0.1, 0.16
_MAX_GAP_RATE = 0.5
_MAX_ALTERNATIVE_RATE = 0.1  # of a bar inside spaced codes; a more frequent one is a word gap
_MIN_STREAM_PLUS_RATE = 0.07  # per digit
_MAX_REPEATED_GAP_FRACTION = 0.02  # of its occurrences: a word gap rarely follows another


def infer_decode_boundaries(document: Document, symbols: SymbolColumns) -> list[Boundary]:
    """Return the plausible boundaries of a DECODE `document` and its `symbols`, likeliest first."""
    symbols = symbols.get_prefix(_DECODE_SAMPLE_SYMBOLS)
    character_counts: Counter[str] = Counter()
    for code, count in Counter(symbols.codes).items():
        character_counts[code[0]] += count
    for name in _DECODE_DELIMITER_NAMES:
        delimiter_count = sum(character_counts[character] for character in DELIMITERS[name])
        if delimiter_count >= _MIN_DELIMITER_SYMBOL_FRACTION * len(symbols):
            return [Boundary(name)]
    sample = create_sample(document.get_cipher_runs())
    items = sample.split()
    if compute_match_fraction(items, r"\d{5,6}") > _MIN_NUMERIC_FRACTION:
        return _infer_item_boundaries(sample, items)
    item_counts = Counter(items)
    unspaced_count = sum(
        count
        for item, count in item_counts.items()
        if item[:2].isdigit() and 1 < len(item) <= _MAX_CODE_LENGTH
    )
    if unspaced_count > _MIN_UNSPACED_CODE_FRACTION * item_counts.total():
        return [_SPACE_BOUNDARY]
    starts, ends = find_group_ranges(symbols, _GAP_BOUNDARY, set())
    lengths = map(sub, ends, starts, strict=True)
    short_fraction = sum(length for length in lengths if length <= _MAX_CODE_LENGTH) / len(symbols)
    digit_count = sum(character_counts[digit] for digit in "0123456789")
    is_numeric = digit_count > _MIN_DIGIT_SYMBOL_FRACTION * len(symbols)
    if not is_numeric or short_fraction <= _POSSIBLE_GAP_FRACTION:
        group_lengths = _list_gap_group_lengths(symbols)
        return _rank_gap_boundary(group_lengths, _MAX_LETTER_CODE_LENGTH, CHAR_BOUNDARY)
    if short_fraction < _CERTAIN_GAP_FRACTION:
        return [_GAP_BOUNDARY, CHAR_BOUNDARY]
    return [_GAP_BOUNDARY]


def infer_plain_boundaries(sample: str) -> list[Boundary]:
    """Return the plausible boundaries of a plain file from its `sample`, likeliest first."""
    if _is_morse(sample):
        return [_SPACE_BOUNDARY]
    if name := _infer_delimiter(sample):
        return [Boundary(name)]
    items = split_items(sample)
    if len(items) < 2:
        return [CHAR_BOUNDARY]
    if ("  " in sample or "\t" in sample) and compute_match_fraction(items, ".") == 1:
        groups = re.split(r"\s{2,}|[\t\n]", sample)
        is_numeric = compute_match_fraction(items, r"\d") > _MIN_DIGIT_SYMBOL_FRACTION
        max_length = _MAX_CODE_LENGTH if is_numeric else _MAX_LETTER_CODE_LENGTH
        lengths = [len(group.split()) for group in groups if group]
        return _rank_gap_boundary(lengths, max_length, _SPACE_BOUNDARY)
    return _infer_item_boundaries(sample, items)


def _infer_item_boundaries(sample: str, items: list[str]) -> list[Boundary]:
    """Return whether the `items` between spaces are codes, or are words or groups of symbols."""
    if has_regular_groups(sample):
        is_numeric = compute_match_fraction(items, r"\d+") > _MIN_NUMERIC_FRACTION
        width = Counter(map(len, items)).most_common(1)[0][0]
        if (is_numeric and width == 3) or _is_alphabet(items):
            return [_SPACE_BOUNDARY]
        if width > _MAX_NUMBER_LENGTH:
            return [CHAR_BOUNDARY]
        if has_recurring_groups(items, width):
            return [_SPACE_BOUNDARY, CHAR_BOUNDARY]
        if not is_numeric:
            return [CHAR_BOUNDARY]
        if has_dependent_digits(items, width):
            return [CHAR_BOUNDARY, _SPACE_BOUNDARY]
        return [_SPACE_BOUNDARY, CHAR_BOUNDARY]
    if _are_codes(items):
        return [_SPACE_BOUNDARY]
    if compute_match_fraction(items, _CODE_NUMBER) >= _MIN_CODE_NUMBER_FRACTION:
        return [_SPACE_BOUNDARY, CHAR_BOUNDARY]
    if len(set(items)) < min(_MAX_DISTINCT_FRACTION * len(items), _MAX_ALPHABET_SIZE + 1):
        return [CHAR_BOUNDARY, _SPACE_BOUNDARY]
    return [CHAR_BOUNDARY]


def _list_gap_group_lengths(symbols: SymbolColumns) -> list[int]:
    """Return the numbers of symbols between gaps and line ends, or none if gaps are rare."""
    if symbols.separators.count(Separator.GAP) < _MIN_GAP_SEPARATOR_FRACTION * len(symbols):
        return []
    edges = [*compress(range(len(symbols)), symbols.separators), len(symbols)]
    return [end - start for start, end in pairwise(edges)]


def _rank_gap_boundary(
    group_lengths: list[int], max_code_length: int, symbol_boundary: Boundary
) -> list[Boundary]:
    """Rank `symbol_boundary` and the wide gaps, which leave groups of `group_lengths` symbols."""
    symbol_count = sum(group_lengths)
    if symbol_count == len(group_lengths):
        return [symbol_boundary]
    short_count = sum(length for length in group_lengths if length <= max_code_length)
    if short_count < _POSSIBLE_LETTER_GAP_FRACTION * symbol_count:
        return [symbol_boundary]
    if short_count < _CERTAIN_LETTER_GAP_FRACTION * symbol_count:
        return [_GAP_BOUNDARY, symbol_boundary]
    return [_GAP_BOUNDARY]


def _is_morse(sample: str) -> bool:
    """Return whether `sample` has only dots, dashes and word gaps, in groups between spaces."""
    return bool(_MORSE_TEXT.fullmatch(sample)) and sample.count(" ") >= _MIN_MORSE_ITEM_COUNT - 1


def infer_gap_characters(sample: str, boundary: Boundary) -> str:
    """Return the characters between words or codes in `sample`, other than those of `boundary`."""
    delimiters = DELIMITERS.get(boundary.kind, "")
    if boundary.kind == "space" and _is_morse(sample):
        return _STRONG_GAP_CHARACTERS
    plus_sign = "+" if "+" in sample and _is_plus_between_words(sample, boundary) else ""
    if not delimiters and not any(map(sample.__contains__, DELIMITER_CHARACTERS)):
        return plus_sign
    items = split_items(sample, DELIMITER_CHARACTERS + plus_sign)
    is_numeric = compute_match_fraction(items, r"\d+") >= _MIN_PURELY_NUMERIC_FRACTION
    are_all_gaps = is_numeric and delimiters
    return plus_sign + "".join(
        character
        for character in (DELIMITER_CHARACTERS if are_all_gaps else _GAP_CHARACTERS)
        if character not in delimiters
        and not (character == "|" and boundary.is_delimited and _has_alternatives(sample, items))
        and (
            are_all_gaps
            or (character in sample and _is_gap_character(character, sample, boundary, is_numeric))
        )
    )


def _has_alternatives(sample: str, items: list[str]) -> bool:
    """Return whether each `|` has codes on both sides, and is too rare to separate words."""
    bar_count = sample.count("|")
    inner_count = len(re.findall(r"(?<=[\w?])\|(?=\w)", sample))
    return 0 < bar_count == inner_count <= max(1, _MAX_ALTERNATIVE_RATE * len(items))


def _is_plus_between_words(sample: str, boundary: Boundary) -> bool:
    """Return whether `+` stands between numbers, and is not delimited in the way that they are."""
    plus_count = sample.count("+")
    spaced_count = sample.split().count("+")
    if boundary.kind in DELIMITERS:
        inner_count = len(re.findall(r"(?<=\d)\+(?=\d)", sample))
        is_code = re.search(rf"\+ ?[{re.escape(DELIMITERS[boundary.kind])}]", sample)
        return spaced_count + inner_count == plus_count and not is_code
    digit_count = sum(map(str.isdigit, sample))
    is_frequent = spaced_count == plus_count >= _MIN_STREAM_PLUS_RATE * digit_count
    return boundary.kind == "char" and is_frequent and bool(re.fullmatch(r"[\d\s+]+", sample))


def _is_gap_character(character: str, sample: str, boundary: Boundary, is_numeric: bool) -> bool:
    delimiters = DELIMITERS.get(boundary.kind, "")
    items = split_items(sample, delimiters + character)
    code_count = len(items) if boundary.is_delimited else sum(map(len, items))
    count, is_strong = sample.count(character), character in _STRONG_GAP_CHARACTERS
    if is_numeric and (
        character in ",;" or (is_strong and count > _MIN_NUMERIC_GAP_RATE * code_count)
    ):
        return True
    escaped = re.escape(character)
    repeated_count = len(re.findall(rf"{escaped}[ {re.escape(delimiters)}]+{escaped}", sample))
    if repeated_count > _MAX_REPEATED_GAP_FRACTION * count or count >= _MAX_GAP_RATE * code_count:
        return False
    if not is_strong and split_items(sample, delimiters).count(character) != count:
        return False
    if compute_match_fraction(items, r"\w+") >= _MIN_ALPHANUMERIC_FRACTION:
        return count > _MIN_ALPHANUMERIC_GAP_RATE * code_count
    return is_strong and count > _MIN_GAP_RATE * code_count


def _infer_delimiter(sample: str) -> str | None:
    """Return the name of the delimiter that stands between most codes, if there is one."""
    best_name, best_count = None, 1
    if re.match(r'"\w+"[,;]"', sample):
        sample = sample.replace('"', "")
    for name, characters in DELIMITERS.items():
        if not any(map(sample.__contains__, characters)):
            continue
        count = len(re.findall(f"[{re.escape(characters)}]+", sample))
        if count <= best_count:
            continue
        items = split_items(sample.replace(" + ", " "), characters)
        position_count = len(items) - sample.count("\n") - 1
        if count < _MIN_DELIMITED_FRACTION * position_count:
            continue
        well_formed_fraction = max(
            compute_match_fraction(items, r"\w+|."),
            compute_match_fraction(split_items(sample, DELIMITER_CHARACTERS + "+"), r"\d+"),
        )
        is_well_formed = well_formed_fraction >= _MIN_WELL_FORMED_FRACTION
        if (is_well_formed or _is_alphabet(items)) and _are_codes(items):
            best_name, best_count = name, count
    return best_name


def _is_alphabet(items: list[str]) -> bool:
    """Return whether `items` recur as often as the symbols of an alphabet, unlike words."""
    counts = Counter(items)
    singleton_count = sum(count == 1 for count in counts.values())
    return len(counts) <= _MAX_ALPHABET_SIZE and singleton_count < _MAX_SINGLETON_FRACTION * len(
        items
    )


def _are_codes(items: list[str]) -> bool:
    """Return whether `items` are short enough, or recur enough, to be single codes."""
    if compute_match_fraction(items, r"\d+") >= _MIN_NUMERIC_FRACTION:
        are_short = compute_match_fraction(items, r"\d{5,}") < _MAX_LONG_NUMBER_FRACTION
    else:
        are_short = (
            sum(map(len, items)) < _MAX_MEAN_CODE_LENGTH * len(items)
            or compute_match_fraction(items, _MARKED_NUMBER) >= _MIN_MARKED_NUMBER_FRACTION
        )
    return are_short or _is_alphabet(items)
