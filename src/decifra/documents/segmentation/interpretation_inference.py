"""Inference of the plausible interpretations of a plain file, from where its characters stand.

Each of four choices is ruled out, possible or likely. A search compares those that remain.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Any, NamedTuple

from decifra.documents.ciphertext import Ciphertext, Separator, Token
from decifra.documents.interpretation import LITERAL, Interpretation

_CLOSING_MARKS, _OPENING_MARKS = frozenset(".,;:!?)]…/°"), frozenset("([¿¡§")
_UNANCHORED_MARKS = frozenset("'’‘\"“”„«»-‐‒–—&")  # may stand anywhere in a word
PUNCTUATION_MARKS = _CLOSING_MARKS | _OPENING_MARKS | _UNANCHORED_MARKS
_SEPARATOR_SIGNS = frozenset("+_-–—/|*=·.:~")
_NUMERAL = re.compile(r"[\W\d]+(?:[^\W\d]{1,2}\W*)?")  # perhaps with the ending of an ordinal

_SAMPLE_TOKEN_COUNT = 3000

# Fractions are of the sampled tokens unless stated.
_MIN_LETTER_FRACTION = 0.5  # in a letter cryptogram
_MIN_SPACED_LETTER_FRACTION = 0.85  # in one with a space after every character
_MIN_WORD_GAP_FRACTION = 0.06  # for the gaps to separate words
_MIN_CONFORMING_FRACTION = 0.8  # of a kind of character, that stands where it would in prose
_MIN_CONFORMING_COUNT = 4  # for a mark to be punctuation although other signs are symbols
_MAX_UNSPACED_FRACTION = 0.15  # for punctuation, digits or capitals in a text without word gaps
_MIN_CLUSTERED_FRACTION = 0.6  # of the digits in such a text, that are beside another digit
_MIN_SIMPLE_COINCIDENCE = 0.05  # index of coincidence; homophones give a lower one

_MIN_SEPARATOR_COUNT = 4
_MIN_SEPARATOR_FRACTION, _MAX_SEPARATOR_FRACTION = 0.1, 0.35
_MAX_WORD_LENGTH = 14  # tokens
_MAX_LONG_WORD_FRACTION = 0.02  # of the words


class _Choice(NamedTuple):
    """A value for one field of `Interpretation` that the text does not rule out."""

    field: str
    value: Any
    is_likely: bool


def rank_interpretations(ciphertext: Ciphertext) -> list[Interpretation]:
    """Return the likeliest interpretation of the literal `ciphertext`, and then its rivals.

    Each rival reverses one choice. A text of only letters in one case, or only numbers, has none.
    """
    sample = _Sample(ciphertext.tokens[:_SAMPLE_TOKEN_COUNT], ciphertext.boundary.kind == "char")
    if separator := _find_word_separator(sample):
        sample = sample.remove_separator(separator.value)
    choices = [separator]
    if sample.is_letter_cryptogram:
        choices += [_find_punctuation(sample), _find_numerals(sample), _find_capitals(sample)]
    open_choices = list(filter(None, choices))
    likely_values = {field: value for field, value, is_likely in open_choices if is_likely}
    likeliest = Interpretation(**likely_values)
    rivals = (
        replace(likeliest, **{field: getattr(LITERAL, field) if is_likely else value})
        for field, value, is_likely in sorted(open_choices, key=attrgetter("is_likely"))
    )
    return [likeliest, *rivals]


class _Sample:
    """The first tokens of a text. `is_unspaced` says that no space follows each symbol."""

    def __init__(self, tokens: Sequence[Token], is_unspaced: bool) -> None:
        self.tokens, self.is_unspaced = tokens, is_unspaced
        self.counts = Counter(map(attrgetter("code"), tokens))

    def remove_separator(self, sign: str) -> _Sample:
        """Return the sample with a gap for each token of `sign`."""
        tokens = [
            token._replace(separator=Separator.GAP) if previous.code == sign else token
            for previous, token in pairwise([self.tokens[0], *self.tokens])
            if token.code != sign
        ]
        return _Sample(tokens, self.is_unspaced)

    def count_tokens(self, predicate: Callable[[str], bool]) -> int:
        """Return the number of tokens whose code satisfies `predicate`."""
        return sum(count for code, count in self.counts.items() if predicate(code))

    @cached_property
    def is_letter_cryptogram(self) -> bool:
        """Whether the tokens are single characters, and mostly letters."""
        min_fraction = _MIN_LETTER_FRACTION if self.is_unspaced else _MIN_SPACED_LETTER_FRACTION
        if not self.is_unspaced and max(map(len, self.counts)) > 1:
            return False
        return self.count_tokens(str.isalpha) >= min_fraction * len(self.tokens)

    @cached_property
    def has_word_gaps(self) -> bool:
        """Whether gaps are frequent enough to separate words."""
        gap_count = list(map(attrgetter("separator"), self.tokens)).count(Separator.GAP)
        return gap_count >= _MIN_WORD_GAP_FRACTION * len(self.tokens)

    @cached_property
    def has_other_signs(self) -> bool:
        """Whether some symbol is no letter, digit or punctuation mark."""
        return any(not code[0].isalnum() and code not in PUNCTUATION_MARKS for code in self.counts)

    @cached_property
    def has_simple_letters(self) -> bool:
        """Whether the letters are as uneven as those of a language, unlike homophones."""
        counts = [count for code, count in self.counts.items() if code.isalpha()]
        pair_count = sum(counts) * (sum(counts) - 1)
        return sum(count * (count - 1) for count in counts) > _MIN_SIMPLE_COINCIDENCE * pair_count

    @cached_property
    def words(self) -> list[str]:
        """The characters between gaps and line ends."""
        return "".join(" " * bool(token.separator) + token.code for token in self.tokens).split()

    def is_rare(self, count: int) -> bool:
        """Return whether `count` tokens are few enough to be no cipher in an unspaced text."""
        return count <= _MAX_UNSPACED_FRACTION * len(self.tokens) and not self.has_other_signs

    def create_unspaced_choice(self, field: str, value: object) -> _Choice:
        """Return a choice for rare characters whose positions in words tell nothing."""
        return _Choice(field, value, self.is_unspaced and self.has_simple_letters)


def _find_word_separator(sample: _Sample) -> _Choice | None:
    """Return the sign that recurs at the distances of words, in a text that has no other gaps."""
    signs = _SEPARATOR_SIGNS.intersection(sample.counts)
    sign = max(sorted(signs), key=sample.counts.__getitem__, default="")
    count, token_count = sample.counts[sign], len(sample.tokens)
    if count < max(_MIN_SEPARATOR_COUNT, _MIN_SEPARATOR_FRACTION * token_count):
        return None
    if count > _MAX_SEPARATOR_FRACTION * token_count or sample.has_word_gaps:
        return None
    if not sample.is_unspaced:  # among codes of several kinds, the sign is one more code
        other_codes = sample.counts.keys() - {sign}
        if not all(map(str.isdigit, other_codes)) and not all(map(str.isalpha, other_codes)):
            return None
    word_lengths = [0]
    for token in sample.tokens:
        if token.code == sign and not token.separator and not word_lengths[-1]:
            return None  # a word gap is not doubled
        if token.code == sign or token.separator:
            word_lengths.append(0)
        word_lengths[-1] += token.code != sign
    long_word_count = sum(length > _MAX_WORD_LENGTH for length in word_lengths)
    if long_word_count > _MAX_LONG_WORD_FRACTION * count:
        return None
    return _Choice("word_separator", sign, True)


def _find_punctuation(sample: _Sample) -> _Choice | None:
    marks = PUNCTUATION_MARKS.intersection(sample.counts)
    if not marks or (marks == {"?"} and not sample.is_unspaced):  # there it is an unread symbol
        return None
    if not sample.has_word_gaps:
        mark_count = sample.count_tokens(marks.__contains__)
        if not sample.is_rare(mark_count) or _has_symbolic_digits(sample):
            return None
        return sample.create_unspaced_choice("punctuation", "".join(sorted(marks)))
    conforming_counts: Counter[str] = Counter()
    for word in sample.words:
        letter_indices = [index for index, character in enumerate(word) if character.isalpha()]
        first, last = min(letter_indices, default=len(word)), max(letter_indices, default=-1)
        conforming_counts.update(_OPENING_MARKS.intersection(word[:first]))
        conforming_counts.update(mark for mark in word[last + 1 :] if mark in _CLOSING_MARKS)
    anchored_count = sample.count_tokens((marks - _UNANCHORED_MARKS).__contains__)
    is_prose = conforming_counts.total() >= _MIN_CONFORMING_FRACTION * anchored_count
    if is_prose and (not sample.has_other_signs or anchored_count >= _MIN_CONFORMING_COUNT):
        return _Choice("punctuation", "".join(sorted(marks)), True)
    conforming_marks = [
        mark
        for mark, count in conforming_counts.items()
        if count >= max(_MIN_CONFORMING_COUNT, _MIN_CONFORMING_FRACTION * sample.counts[mark])
    ]
    if conforming_marks:
        return _Choice("punctuation", "".join(sorted(conforming_marks)), True)
    if sample.is_rare(sample.count_tokens(marks.__contains__)):
        return _Choice("punctuation", "".join(sorted(marks)), False)
    return None


def _find_numerals(sample: _Sample) -> _Choice | None:
    if not (digit_count := sample.count_tokens(str.isdecimal)):
        return None
    if sample.has_word_gaps:
        numerals = filter(_NUMERAL.fullmatch, sample.words)
        conforming_count = sum(map(str.isdecimal, "".join(numerals)))
        is_likely = conforming_count >= _MIN_CONFORMING_FRACTION * digit_count
        return _Choice("keeps_numerals", True, True) if is_likely else None
    runs = groupby(token.code.isdecimal() for token in sample.tokens)
    run_lengths = [len(list(run)) for is_digit, run in runs if is_digit]
    clustered_count = digit_count - run_lengths.count(1)
    if not sample.is_rare(digit_count) or clustered_count < _MIN_CLUSTERED_FRACTION * digit_count:
        return None
    return sample.create_unspaced_choice("keeps_numerals", True)


def _has_symbolic_digits(sample: _Sample) -> bool:
    return bool(sample.count_tokens(str.isdecimal)) and not _find_numerals(sample)


def _find_capitals(sample: _Sample) -> _Choice | None:
    upper_count, lower_count = sample.count_tokens(str.isupper), sample.count_tokens(str.islower)
    if not upper_count or not lower_count:
        return None
    # A transcriber who needs digits or other signs for symbols has run out of small letters.
    has_symbolic_digits = _has_symbolic_digits(sample)
    has_large_alphabet = has_symbolic_digits or sample.has_other_signs
    has_case_pairs = any(code.isupper() and code.lower() in sample.counts for code in sample.counts)
    if has_large_alphabet and not (has_case_pairs and sample.is_unspaced and sample.has_word_gaps):
        return None
    if sample.has_word_gaps:
        stray_count = sum(  # capitals that follow a letter, in a word that has small letters
            previous.isalpha() and character.isupper()
            for word in sample.words
            if not word.isupper()
            for previous, character in pairwise(word)
        )
        if stray_count > (1 - _MIN_CONFORMING_FRACTION) * upper_count:
            return None
        return _Choice("ignores_case", True, not has_symbolic_digits)
    if not sample.is_rare(upper_count):
        return None
    return sample.create_unspaced_choice("ignores_case", True)
