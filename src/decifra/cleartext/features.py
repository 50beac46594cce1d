"""The input of the tagger's network: each token's shape and its fit to languages and cipher.

The order of the features, and the literals that scale each to about 1, belong to the stored
weights: a change to either requires `benchmarks.cleartext_fit`. No feature belongs to a particular
language, so the number of languages is free.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from decifra.cleartext.arrays import FloatArray, IndexArray, mark_run_starts, shift_array
from decifra.cleartext.dates import DatePart
from decifra.cleartext.lexicon import MemoizedLexicon
from decifra.cleartext.tokenizer import (
    DASH,
    DIGIT,
    LOWER,
    PUNCTUATION,
    SIGN,
    SPACE,
    SYMBOL_COUNT,
    UNCERTAINTY,
    UPPER,
    tokenize_text,
)
from decifra.cleartext.word_evidence import MAX_WORD_LENGTH, compute_word_evidence

RANDOM_LETTER_COST = 3.2  # nats per character under the null model
MAX_REPEAT_COUNT = 12  # more repeats of a token only show that the text is long
MAX_TEXT_LENGTH = 3000  # characters, as in the longer training documents
MAX_LANGUAGE_PENALTY = 6  # nats that one word can count against a language
CONTEXT_RADIUS = 8  # tokens on either side, in a moving average
SYMBOL_PSEUDO_COUNT = 0.1  # additive smoothing of the cipher's unigrams
TOTAL_PSEUDO_COUNT = 5  # its sum over a typical cipher alphabet
BIGRAM_PRIOR_WEIGHT = 12  # pseudo-counts that smooth the cipher's bigrams towards its unigrams

_DYNAMIC_FEATURE_COUNT = 44  # the features that depend on the current labels

type _Vector = NDArray[Any]
type _ShiftedFeature = tuple[_Vector, int]  # values, and the offset of `shift_array`


class FeatureExtractor:
    """The features of one text. Those that do not depend on the labels are computed once.

    A log ratio compares a word's probability in a language with that of random letters, in nats.
    """

    def __init__(self, text: str, lexicon: MemoizedLexicon) -> None:
        """Tokenize and score `text`, for which `has_tokens` must be true."""
        self.tokens = tokens = tokenize_text(text)
        self.words = words = compute_word_evidence(tokens, lexicon)
        counts = tokens.class_counts
        # One item for each token.
        self.letter_counts = counts[LOWER] + counts[UPPER]
        self.is_line_start = mark_run_starts(tokens.line_indices)
        self.is_capitalized = (tokens.first_classes == UPPER) & (counts[UPPER] == 1)
        self._lengths = counts[:SPACE].sum(0)
        self._is_multiletter = (self.letter_counts > 1) & (counts[SPACE] == 0)
        self._shape_ids = (  # a mixed-radix number
            np.minimum(self.letter_counts, 7) * 48
            + np.minimum(counts[DIGIT], 5) * 8
            + self.is_capitalized * 4
            + (tokens.last_classes == PUNCTUATION) * 2
            + (counts[SIGN] > 0)
        ).astype(np.intp)
        # One item or column for each word.
        self._null_costs = RANDOM_LETTER_COST * (words.letter_counts + 1)
        self._log_ratios = words.log_probabilities + self._null_costs
        self._max_log_ratios = self._log_ratios.max(0)
        self._language_votes = np.maximum(
            self._log_ratios - self._max_log_ratios, -MAX_LANGUAGE_PENALTY
        )
        # One item for each character.
        self._symbols = tokens.symbols.codes.astype(np.intp)
        self._symbol_bigrams = shift_array(self._symbols) * SYMBOL_COUNT + self._symbols

        self._line_lengths = self._sum_by_line(self._lengths)
        static_features = self._list_static_features()
        shape = (len(static_features) + _DYNAMIC_FEATURE_COUNT, len(tokens.starts))
        self._matrix = np.empty(shape, np.float32)
        _write_features(self._matrix, static_features)

    def estimate_initial_probabilities(self) -> FloatArray:
        """Return each token's probability of being cleartext, from its own letters alone."""
        length_bonuses = 2 * np.minimum(self.words.letter_counts, 5) / 5
        log_odds = self._scatter_to_tokens(np.clip(self._max_log_ratios + length_bonuses, -9, 9))
        counts = self.tokens.class_counts
        is_alphabetic = self._is_multiletter & (self.letter_counts > counts[DIGIT] + counts[SIGN])
        return np.asarray(is_alphabetic / (1 + np.exp(1.5 - 0.7 * log_odds)), np.float32)

    def compute_features(self, cleartext: FloatArray) -> FloatArray:
        """Return the matrix [feature, token], given each token's probability of being `cleartext`.

        The next call overwrites the matrix.
        """
        tokens, words, lengths = self.tokens, self.words, self._lengths
        word_tokens, lines = words.token_indices, tokens.line_indices
        cipher = 1 - cleartext
        votes = self._language_votes @ cleartext[word_tokens]
        main_language = int(votes.argmax())
        log_prior = np.maximum((votes - votes.max()) * 0.5, -5)
        log_ratios = (self._log_ratios + log_prior[:, None]).max(0)
        bigram_costs, unigram_costs = self._compute_cipher_costs(cipher)
        word_lengths = np.minimum(lengths, MAX_WORD_LENGTH)[word_tokens] + 1
        cipher_log_ratios = log_ratios - self._null_costs + bigram_costs[word_tokens] * word_lengths
        language_fits = self._scatter_to_tokens(_compress_log_ratios(log_ratios))
        cipher_contrasts = self._scatter_to_tokens(_compress_log_ratios(cipher_log_ratios))
        cipher_repeats = _sum_others_in_group(tokens.type_ids, cipher)
        cipher_shapes = _sum_others_in_group(self._shape_ids, cipher)
        cleartext_repeats = _sum_others_in_group(tokens.type_ids, cleartext)
        cleartext_shapes = _sum_others_in_group(self._shape_ids, cleartext)
        line_cleartext = self._sum_by_line(cleartext * lengths)
        line_fractions = line_cleartext / self._line_lengths
        is_multiletter = self._is_multiletter.astype(np.float32)

        token_features: list[_Vector] = [
            bigram_costs / 4,
            np.log1p(np.minimum(cipher_repeats, MAX_REPEAT_COUNT)) / 2,
            np.log1p(np.minimum(cleartext_repeats, MAX_REPEAT_COUNT)) / 2,
            np.log((cipher_shapes + 0.5) / (cleartext_shapes + 0.5)) / 4,
            self._scatter_to_tokens(_scale_frequencies(words.frequencies[main_language])),
            self._scatter_to_tokens(cipher_log_ratios / word_lengths).clip(-3, 3),
            (line_cleartext[lines] - cleartext * lengths)
            / (self._line_lengths[lines] - lengths + 1),
            shift_array(line_fractions, 1)[lines],
            shift_array(line_fractions, -1)[lines],
            (self._sum_by_line(cipher_contrasts) / (self._sum_by_line(is_multiletter) + 1))[lines],
            _compute_moving_average(cleartext),
            _compute_moving_average(language_fits)
            / (_compute_moving_average(is_multiletter) + 0.1),
        ]
        adjacent_features: list[_Vector] = [
            cleartext,
            language_fits,
            cipher_contrasts,
            self._scatter_to_tokens(np.minimum(words.bigram_gains[main_language], 4) / 2),
            unigram_costs / 4,
            np.log((cipher_shapes + 0.1) / (cipher.sum() + 1)) / 4,
        ]
        cipher_length: Any = cipher @ lengths + 1  # a scalar
        cipher_words = cipher * is_multiletter
        cipher_word_count = cipher_words.sum() + 1
        long_word_letters = self.letter_counts * (self.letter_counts > 3) * is_multiletter
        document_features = [
            np.log(min(cipher_length, MAX_TEXT_LENGTH)) / 8,
            np.log(min(float(cleartext @ lengths) + 1, MAX_TEXT_LENGTH)) / 8,
            cleartext @ lengths / lengths.sum(),
            np.log((cipher @ self.letter_counts + 1) / cipher_length) / 3,
            np.log((cipher_words @ self.letter_counts + 1) / cipher_length) / 3,
            np.log((cipher @ long_word_letters + 1) / cipher_length) / 3,
            cipher @ tokens.class_counts[DIGIT] / cipher_length,
            cipher_words @ (cipher_repeats > 0.5) / cipher_word_count,
            cipher_words[word_tokens]
            @ _compress_log_ratios(self._max_log_ratios)
            / cipher_word_count,
            cleartext[word_tokens]
            @ _compress_log_ratios(log_ratios)
            / (cleartext[word_tokens].sum() + 1),
        ]
        features = _add_context(token_features, adjacent_features, [cleartext, cipher_contrasts])
        _write_features(self._matrix[-_DYNAMIC_FEATURE_COUNT:], features)
        self._matrix[-len(document_features) :] = np.array(document_features, np.float32)[:, None]
        return self._matrix

    def _list_static_features(self) -> list[_ShiftedFeature]:
        """Return the features that do not depend on the labels."""
        tokens, words, line_lengths = self.tokens, self.words, self._line_lengths
        counts, lines = tokens.class_counts, tokens.line_indices
        is_month = tokens.date_parts == DatePart.MONTH.value
        is_code = (self._lengths == 1) | (counts[SPACE] > 0)
        log_letter_counts = np.log1p(self.letter_counts) / 2
        log_digit_counts = np.log1p(counts[DIGIT]) / 2
        adjacent_features = [
            log_letter_counts,
            log_digit_counts,
            np.log1p(counts[SIGN]),
            self.is_capitalized,
            tokens.last_classes == PUNCTUATION,
            is_code,
            self.is_line_start,
            np.append(self.is_line_start[1:], True),  # the last token of its line
            np.append(False, tokens.starts[1:] == tokens.ends[:-1]),  # no space before it
            is_month,
            tokens.date_parts == DatePart.DAY.value,
            tokens.date_parts == DatePart.YEAR.value,
        ]
        full_line_length = np.sort(line_lengths)[len(line_lengths) * 3 // 4]  # the upper quartile
        # Adjacent words that fit one language are stronger evidence than each in its own.
        contextual_ratios = self._log_ratios + words.bigram_gains
        are_adjacent = (np.diff(words.token_indices) == 1).astype(np.float32)
        trigram_ratios = contextual_ratios.copy()
        trigram_ratios[:, 1:] += contextual_ratios[:, :-1] * are_adjacent
        trigram_ratios[:, :-1] += contextual_ratios[:, 1:] * are_adjacent
        ends_bigram = self._scatter_to_tokens(words.bigram_gains.max(0)) > 0.5
        token_features = [
            *np.log1p(counts[[UPPER, *range(PUNCTUATION, SIGN), SPACE]]),
            self.letter_counts == 1,
            self.letter_counts == 2,
            (counts[UPPER] > 1) & (counts[LOWER] > 0),
            tokens.first_classes == PUNCTUATION,
            tokens.last_classes == DASH,
            tokens.last_classes == UNCERTAINTY,
            tokens.date_parts == DatePart.ROMAN_NUMERAL.value,
            self._scatter_to_tokens(words.is_split),
            self._scatter_to_tokens(_compress_log_ratios(self._max_log_ratios)),
            self._scatter_to_tokens(self._max_log_ratios / (words.letter_counts + 1)).clip(-3, 3),
            self._scatter_to_tokens(_compress_log_ratios(trigram_ratios.max(0))),
            self._scatter_to_tokens(_scale_frequencies(words.frequencies.max(0))),
            ends_bigram & shift_array(ends_bigram, -1),  # the middle word of two known bigrams
            np.log1p(self._sum_by_line(self._is_multiletter))[lines] / 2,
            np.log1p(self._sum_by_line(is_month))[lines],
            np.log1p(self._sum_by_line(self._scatter_to_tokens(self._max_log_ratios > 6)))[lines],
            np.log(line_lengths / full_line_length).clip(-3, 1)[lines],
            np.log(line_lengths)[lines] / 4,
            (self._sum_by_line(self.letter_counts) / line_lengths)[lines],
            (self._sum_by_line(counts[DIGIT]) / line_lengths)[lines],
            (self._sum_by_line(is_code * self._lengths) / line_lengths)[lines],
            1 / (1 + lines / 2),  # proximity to the first line
            1 / (1 + (lines[-1] - lines) / 2),  # proximity to the last line
        ]
        distant_features = [log_letter_counts, log_digit_counts, is_code, is_month]
        return _add_context(token_features, adjacent_features, distant_features)

    def _compute_cipher_costs(self, cipher: FloatArray) -> tuple[_Vector, _Vector]:
        """Return each token's nats per character under a bigram and a unigram model of the cipher.

        `cipher` is each token's probability of being ciphertext, and weights its characters. A
        character is left out of the counts that score it.
        """
        starts, lengths = self.tokens.symbols.starts, self.tokens.symbols.lengths
        weights = cipher.repeat(lengths)
        flat_counts = np.bincount(self._symbol_bigrams, weights, SYMBOL_COUNT**2)
        counts = flat_counts.reshape(SYMBOL_COUNT, SYMBOL_COUNT)
        unigram_table, bigram_table = counts.sum(0).astype(np.float32), counts.astype(np.float32)
        unigram_counts = np.maximum(unigram_table.take(self._symbols) - weights, 0)
        unigrams = (unigram_counts + SYMBOL_PSEUDO_COUNT) / (
            unigram_table.sum() + TOTAL_PSEUDO_COUNT
        )
        bigram_counts = np.maximum(bigram_table.take(self._symbol_bigrams) - weights, 0)
        context_counts = np.append(unigram_counts[-1:], unigram_counts[:-1])
        bigrams = (bigram_counts + BIGRAM_PRIOR_WEIGHT * unigrams) / (
            context_counts + BIGRAM_PRIOR_WEIGHT
        )
        scale = -1 / lengths.astype(np.float32)
        return (
            np.add.reduceat(np.log(bigrams), starts) * scale,
            np.add.reduceat(np.log(unigrams), starts) * scale,
        )

    def _sum_by_line(self, token_values: _Vector) -> _Vector:
        return np.bincount(self.tokens.line_indices, token_values)

    def _scatter_to_tokens(self, word_values: _Vector) -> FloatArray:
        """Return a value for each token: its item of `word_values`, or 0 if it is not a word."""
        token_values = np.zeros(len(self.tokens.starts), np.float32)
        token_values[self.words.token_indices] = word_values
        return token_values


def _sum_others_in_group(group_ids: IndexArray, weights: FloatArray) -> _Vector:
    """Return, for each token, the total weight of the other tokens with its group id."""
    totals = np.bincount(group_ids, weights)[group_ids]
    return np.asarray(np.maximum(totals - weights, 0), np.float32)


def _compress_log_ratios(log_ratios: _Vector) -> _Vector:
    """Return a signed logarithm of `log_ratios`, so that a long word does not dominate."""
    return np.asarray(np.copysign(np.log(1 + np.abs(log_ratios) / 2), log_ratios))


def _scale_frequencies(frequencies: _Vector) -> _Vector:
    """Return logarithms of `frequencies`, scaled from about 0 for an unknown word to 2."""
    return np.asarray(np.log(frequencies + 1e-8) / 9 + 2)


def _compute_moving_average(values: _Vector) -> _Vector:
    """Return the mean of `values` within `CONTEXT_RADIUS` of each token, with zero padding."""
    width = 2 * CONTEXT_RADIUS + 1
    padded = np.concatenate([np.zeros(CONTEXT_RADIUS + 1), values, np.zeros(CONTEXT_RADIUS)])
    sums = np.cumsum(padded)
    return np.asarray((sums[width:] - sums[:-width]) / width)


def _add_context(
    token_features: list[_Vector], adjacent_features: list[_Vector], distant_features: list[_Vector]
) -> list[_ShiftedFeature]:
    """Pair the three groups of features with the offsets 0; 0, 1 and -1; and 2 and -2."""
    groups = (token_features, (0,)), (adjacent_features, (0, 1, -1)), (distant_features, (2, -2))
    return [(values, offset) for group, offsets in groups for values in group for offset in offsets]


def _write_features(matrix: FloatArray, features: list[_ShiftedFeature]) -> None:
    """Write `features` to the first rows of `matrix`, with zeros beyond the ends of the text."""
    matrix[:, :2] = matrix[:, -2:] = 0
    for row, (values, offset) in zip(matrix, features, strict=False):
        if offset > 0:
            row[offset:] = values[:-offset]
        else:
            row[: offset or None] = values[-offset:]
