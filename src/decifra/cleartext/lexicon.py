"""The probability of a written word in each language, as a known, a misread or an unseen word.

Every figure is a probability within its language, so a larger corpus gains nothing by its size.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, partial
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.cache import compute_source_key
from decifra.cleartext.arrays import FloatArray, HashArray, IndexArray, mark_run_starts
from decifra.cleartext.frequency_table import (
    LANGUAGE_COUNT,
    load_or_build_tables,
    look_up_frequencies,
    sum_frequencies,
)
from decifra.cleartext.letter_codes import (
    ILLEGIBLE_PLACEHOLDER,
    encode_clipped_code_points,
    encode_letter_ngrams,
    get_letter_code_table,
)
from decifra.cleartext.lexicon_builder import (
    LEXICON_CONFIG,
    PADDED_LANGUAGE_COUNT,
    build_lexicon_tables,
)
from decifra.cleartext.packed_strings import PackedStrings, pack_runs
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.text.normalization import normalize_lines


@dataclass(frozen=True)
class MisreadingModel:
    """The noisy channel from a word to its transcription, which has at most one wrong letter."""

    word_error_rate: float = 0.06
    substitution_fraction: float = 0.6  # of the errors
    insertion_fraction: float = 0.15
    deletion_fraction: float = 0.25
    alphabet_size: int = 20  # the effective number of letters that an error may introduce
    max_word_length: int = 13  # letters; longer words are not matched


MAX_MEMOIZED_WORD_COUNT = 40_000  # bounds memory

_MISREADING = MisreadingModel()
_MIN_LOG_PROBABILITY = -60  # keeps `exp` within single precision
_ILLEGIBLE_LETTERS = re.compile(r"[*?](?:[*?]+|(?<=\*))")  # a single `?` only marks uncertainty
_TRANSCRIPTION_MARKS = re.compile(r"[?^_{}[\]]")


class WordScores(NamedTuple):
    """Scores of written words. Apostrophes and hyphens divide a word into parts."""

    log_probabilities: FloatArray  # [language, word], in nats
    frequencies: FloatArray  # [language, word], of the rarest part; 0 if a part is unknown
    letter_counts: FloatArray  # [word]
    first_hashes: HashArray  # [word], of the first part
    last_hashes: HashArray  # [word], of the last part


class Lexicon(NamedTuple):
    """The word models of all languages. Costs are in units of 1 / `COST_PER_NAT` nats."""

    words: HashArray  # frequency table
    deletions: HashArray  # frequency table of common words with one letter deleted
    bigrams: HashArray  # frequency table of P(second word | first word)
    ngram_costs: NDArray[np.uint8]  # [letter n-gram, padded language]
    character_costs: NDArray[np.uint8]  # [code point, padded language], of accent or script
    unseen_probabilities: FloatArray  # [language], that a running word is not in the corpus

    def score_words(self, words: list[str]) -> WordScores:
        """Return the scores of `words`, which are as transcribed and contain no line feed."""
        text = _ILLEGIBLE_LETTERS.sub(ILLEGIBLE_PLACEHOLDER, "\n".join(words))
        text = normalize_lines(_TRANSCRIPTION_MARKS.sub("", text), "fr")  # French splits at '
        code_points = encode_clipped_code_points(text)
        is_letter = code_points > ord(" ")
        parts, part_starts = pack_runs(get_letter_code_table()[code_points], is_letter)
        word_indices = np.searchsorted(np.flatnonzero(code_points == ord("\n")), part_starts)
        hashes = parts.compute_hashes()
        part_scores, part_frequencies = self._score_parts(parts, hashes)
        character_costs = _sum_costs(self.character_costs, code_points[is_letter], parts.starts)
        part_scores -= character_costs / COST_PER_NAT

        scores, frequencies = np.zeros((2, len(words), LANGUAGE_COUNT), np.float32)
        first_hashes, last_hashes = np.zeros((2, len(words)), np.uint64)
        is_first_part = mark_run_starts(word_indices)
        first_parts, later_parts = np.flatnonzero(is_first_part), np.flatnonzero(~is_first_part)
        scored_words = word_indices[first_parts]
        scores[scored_words] = part_scores.take(first_parts, 0)
        frequencies[scored_words] = part_frequencies.take(first_parts, 0)
        np.add.at(scores, word_indices[later_parts], part_scores[later_parts])
        np.minimum.at(frequencies, word_indices[later_parts], part_frequencies[later_parts])
        first_hashes[scored_words], last_hashes[word_indices] = hashes[first_parts], hashes
        letter_counts = np.bincount(word_indices, parts.lengths, len(words)).astype(np.float32)
        return WordScores(
            scores.T.copy(), frequencies.T.copy(), letter_counts, first_hashes, last_hashes
        )

    def _score_parts(
        self, parts: PackedStrings, hashes: HashArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the log probabilities and corpus frequencies of `parts`, as [part, language]."""
        frequencies = look_up_frequencies(self.words, hashes)
        error_rate = _MISREADING.word_error_rate
        seen = (1 - error_rate) * frequencies + error_rate * self._score_misreadings(parts, hashes)
        ngram_starts = parts.starts + np.arange(len(hashes))  # each word end adds an n-gram
        spelling_costs = _sum_costs(self.ngram_costs, encode_letter_ngrams(parts), ngram_starts)
        log_unseen = np.log(self.unseen_probabilities) - spelling_costs / COST_PER_NAT
        unseen = np.exp(np.maximum(log_unseen, _MIN_LOG_PROBABILITY))
        return np.where(seen > 0, np.log(seen + unseen), log_unseen), frequencies

    def _score_misreadings(self, parts: PackedStrings, hashes: HashArray) -> FloatArray:
        """Return the probability [part, language] of a known word at an edit distance of 1."""
        model = _MISREADING
        indices = np.flatnonzero(
            (parts.lengths >= LEXICON_CONFIG.min_fuzzy_length)
            & (parts.lengths <= model.max_word_length)
        )
        words, word_count = parts.select_strings(indices), len(indices)
        deletion_hashes = words.compute_deletion_hashes()
        word_indices = np.repeat(np.arange(word_count), words.lengths)
        substituted = sum_frequencies(self.deletions, deletion_hashes, word_indices, word_count)
        inserted = sum_frequencies(self.words, deletion_hashes, word_indices, word_count)
        deleted = look_up_frequencies(self.deletions, hashes[indices])
        total = (
            substituted * (model.substitution_fraction / model.alphabet_size)
            + inserted * (model.insertion_fraction / model.alphabet_size)
            + deleted * model.deletion_fraction
        )
        probabilities = np.zeros((len(hashes), LANGUAGE_COUNT), np.float32)
        probabilities[indices] = total / words.lengths.astype(np.float32)[:, None]
        return probabilities


class MemoizedLexicon:
    """A lexicon that scores each distinct word once, for a text that is tagged in windows."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self._clear_scores()

    def _clear_scores(self) -> None:
        self._word_indices = defaultdict[str, int](count().__next__)
        self._scores: WordScores | None = None

    def score_words(self, words: list[str]) -> tuple[WordScores, IndexArray]:
        """Return the scores of all memoized words, and the index of each of `words` in them."""
        if len(self._word_indices) > MAX_MEMOIZED_WORD_COUNT:
            self._clear_scores()
        previous_count = len(self._word_indices)
        indices = np.fromiter(map(self._word_indices.__getitem__, words), np.intp, len(words))
        scores = self.lexicon.score_words(list(islice(self._word_indices, previous_count, None)))
        if self._scores is not None:
            fields: list[Any] = list(zip(self._scores, scores, strict=True))
            scores = WordScores(*(np.concatenate(field, -1) for field in fields))
        self._scores = scores
        return scores, indices


@cache
def load_lexicon(*, leave_one_out: bool = False) -> Lexicon:
    """Return the lexicon from the cache, building it on first use.

    `leave_one_out` lowers every word and bigram count by 1, so that training text scores as new
    text will.
    """
    words, deletions, bigrams, ngram_costs, character_costs, unseen = load_or_build_tables(
        "cleartext-held-out" if leave_one_out else "cleartext",
        compute_source_key(__file__),
        partial(build_lexicon_tables, held_out_count=int(leave_one_out)),
    )
    return Lexicon(
        words=words.view(np.uint64),
        deletions=deletions.view(np.uint64),
        bigrams=bigrams.view(np.uint64),
        ngram_costs=ngram_costs.reshape(-1, PADDED_LANGUAGE_COUNT),
        character_costs=character_costs.reshape(-1, PADDED_LANGUAGE_COUNT),
        unseen_probabilities=unseen.view(np.float32),
    )


def _sum_costs(costs: NDArray[np.uint8], rows: NDArray[Any], starts: IndexArray) -> FloatArray:
    """Return the sums [word, language] of `costs[rows]`, where each word begins at `starts`.

    `costs` has `PADDED_LANGUAGE_COUNT` columns, so that four 16-bit sums share one 64-bit addition.
    No word is long enough to overflow them.
    """
    packed_costs = costs.take(rows, axis=0).astype(np.uint16).view(np.uint64)
    sums = np.add.reduceat(packed_costs, starts).view(np.uint16)
    return sums[:, :LANGUAGE_COUNT].astype(np.float32)
