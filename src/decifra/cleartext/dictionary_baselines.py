"""The baseline and six models of Gambardella, Megyesi and Pettersson (2022), sections 3.2 to 3.4.

A word is cleartext if the dictionary of any language has it, and votes for the language in which
its relative frequency is highest.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decifra.cleartext.arrays import DoubleArray, HashArray, IndexArray
from decifra.cleartext.baseline_rules import BaselineRules
from decifra.cleartext.dictionaries import CHARACTER_NGRAM_ORDERS, load_dictionaries, pack_words
from decifra.cleartext.frequency_table import LANGUAGE_CODES, LANGUAGE_COUNT, look_up_frequencies
from decifra.cleartext.numerals import has_digit, normalize_words
from decifra.cleartext.packed_strings import hash_bigrams, pack_runs
from decifra.cleartext.spans import (
    CleartextSpan,
    LanguageVotes,
    TaggerOutput,
    find_most_common_language,
)
from decifra.text.code_points import encode_code_points

BIGRAM_VOTE = 1.0
WORD_VOTE = 0.5
BATCH_LINE_COUNT = 2000  # bounds memory

_CIPHERTEXT = -1  # in place of a language index
_UNKNOWN_FORM = "\0"  # is in no dictionary
_AFFIX_LENGTH = max(CHARACTER_NGRAM_ORDERS)


def run_dictionary_baseline(lines: Sequence[str], rules: BaselineRules) -> TaggerOutput:
    """Return the cleartext of `lines` according to the model that `rules` describes."""
    spans_by_line, rankings = [], []
    for start in range(0, len(lines), BATCH_LINE_COUNT):
        batch_spans, batch_rankings = _tag_batch(lines[start : start + BATCH_LINE_COUNT], rules)
        spans_by_line += batch_spans
        rankings += batch_rankings
    language = find_most_common_language(span for spans in spans_by_line for span in spans)
    return TaggerOutput(spans_by_line, language, rankings)


def _tag_batch(
    lines: Sequence[str], rules: BaselineRules
) -> tuple[list[list[CleartextSpan]], list[list[LanguageVotes]]]:
    """Return the spans and the ranked languages of each of `lines`. Spans get the first of them."""
    spans_by_line: list[list[CleartextSpan]] = [[] for _ in lines]
    text = "\n".join(lines)
    code_points = encode_code_points(text)
    whitespace = [ord(character) for character in set(text) if character.isspace()]
    words, starts = pack_runs(code_points, ~np.isin(code_points, whitespace))
    if not len(starts):
        return spans_by_line, [[] for _ in lines]
    line_offsets = np.cumsum([0, *(len(line) + 1 for line in lines)])
    line_indices = np.searchsorted(line_offsets, starts, "right") - 1
    languages, votes = _label_words(text.split(), line_indices, rules)

    is_cleartext = languages != _CIPHERTEXT
    cells = line_indices[is_cleartext] * LANGUAGE_COUNT + languages[is_cleartext]
    line_votes = np.bincount(cells, votes[is_cleartext], len(lines) * LANGUAGE_COUNT)
    line_votes = line_votes.reshape(len(lines), LANGUAGE_COUNT)
    rankings = _rank_languages(line_votes)
    fractions = (line_votes.max(1) / np.maximum(line_votes.sum(1), WORD_VOTE)).round(3).tolist()

    is_same_line = np.diff(line_indices) == 0
    continues_span = np.append(False, is_cleartext[1:] & is_cleartext[:-1] & is_same_line)
    is_first, is_last = is_cleartext & ~continues_span, is_cleartext & ~np.roll(continues_span, -1)
    starts = starts - line_offsets[line_indices]
    columns = line_indices[is_first], starts[is_first], (starts + words.lengths)[is_last]
    for index, start, end in zip(*(column.tolist() for column in columns), strict=True):
        language = rankings[index][0].language
        spans_by_line[index].append(CleartextSpan(start, end, language, 1.0, fractions[index]))
    return spans_by_line, rankings


def _rank_languages(line_votes: NDArray[Any]) -> list[list[LanguageVotes]]:
    """Return each line's languages that have votes, given `line_votes` of shape [line, language].

    The order is by descending votes, and then that of `LANGUAGE_CODES`.
    """
    rankings: list[list[LanguageVotes]] = [[] for _ in line_votes]
    line_indices, language_indices = np.nonzero(line_votes)
    votes = line_votes[line_indices, language_indices]
    order = np.argsort(-votes, kind="stable")
    columns = (column[order].tolist() for column in (line_indices, language_indices, votes))
    for line_index, language_index, vote_sum in zip(*columns, strict=True):
        rankings[line_index].append(LanguageVotes(LANGUAGE_CODES[language_index], vote_sum))
    return rankings


def _label_words(
    words: list[str], line_indices: IndexArray, rules: BaselineRules
) -> tuple[IndexArray, DoubleArray]:
    """Return the language index or `_CIPHERTEXT`, and the vote, of each of `words`.

    The two words of a known bigram divide its vote.
    """
    type_ids: dict[str, int] = {}
    word_types = np.array([type_ids.setdefault(word, len(type_ids)) for word in words])
    forms = [
        _UNKNOWN_FORM if "<" in word or ">" in word else form or _UNKNOWN_FORM
        for word, form in zip(type_ids, normalize_words(list(type_ids)), strict=True)
    ]
    hashes = pack_words(forms).compute_hashes()
    languages = _label_forms(forms, hashes, rules)[word_types]
    votes = np.full(len(words), WORD_VOTE)
    if rules.uses_bigrams:
        # A line is split into disjoint bigrams, and an odd last word is in none.
        positions = np.arange(len(words)) - np.searchsorted(line_indices, line_indices)
        starts = np.flatnonzero((positions[:-1] % 2 == 0) & (np.diff(line_indices) == 0))
        first, second = word_types[starts], word_types[starts + 1]
        bigram_hashes = hash_bigrams(hashes[first], hashes[second])
        bigram_languages = _look_up_languages(load_dictionaries().bigrams, bigram_hashes)
        if not rules.allows_numeric_bigrams:
            is_number = np.array([not any(map(str.isalpha, form)) for form in forms])
            bigram_languages[is_number[first] & is_number[second]] = _CIPHERTEXT
        is_known = bigram_languages != _CIPHERTEXT
        for indices in (starts[is_known], starts[is_known] + 1):
            languages[indices], votes[indices] = bigram_languages[is_known], BIGRAM_VOTE / 2
    return languages, votes


def _label_forms(forms: list[str], hashes: HashArray, rules: BaselineRules) -> IndexArray:
    """Return the language index or `_CIPHERTEXT` of each of `forms`, whose `hashes` are given.

    A form is looked up as a word, then by its prefix, and then by its suffix.
    """
    dictionaries = load_dictionaries()
    table = dictionaries.words if rules.allows_singleton_words else dictionaries.repeated_words
    languages = _look_up_languages(table, hashes)
    if not rules.allows_digits_in_words:
        languages[np.array([has_digit(form) for form in forms])] = _CIPHERTEXT
    if rules.uses_character_ngrams:
        for affix_slice in (slice(_AFFIX_LENGTH), slice(-_AFFIX_LENGTH, None)):
            affixes = [form[affix_slice] for form in forms]
            is_allowed = np.array(
                [rules.allows_digits_in_ngrams or not has_digit(affix) for affix in affixes]
            )
            affix_hashes = pack_words(affixes).compute_hashes()
            affix_languages = _look_up_languages(dictionaries.character_ngrams, affix_hashes)
            languages = np.where(
                (languages == _CIPHERTEXT) & is_allowed, affix_languages, languages
            )
    return languages


def _look_up_languages(table: HashArray, hashes: HashArray) -> IndexArray:
    """Return the index of the language in which each item is most frequent, or `_CIPHERTEXT`."""
    frequencies = look_up_frequencies(table, hashes)
    return np.where(frequencies.any(1), frequencies.argmax(1), _CIPHERTEXT)
