"""The lexicon's scores for the words of a text, with bigrams and words split over two lines."""

from typing import NamedTuple

import numpy as np

from decifra.cleartext.arrays import BoolArray, FloatArray, HashArray, IndexArray
from decifra.cleartext.frequency_table import LANGUAGE_COUNT, look_up_frequencies
from decifra.cleartext.lexicon import MemoizedLexicon, WordScores
from decifra.cleartext.packed_strings import hash_bigrams
from decifra.cleartext.tokenizer import (
    DASH,
    DIGIT,
    LOWER,
    PUNCTUATION,
    SIGN,
    SPACE,
    UPPER,
    Tokens,
    extract_substrings,
)

MAX_WORD_LENGTH = 40  # characters; a longer token is scored by its prefix
BIGRAM_WEIGHT = 0.3  # in the interpolation of bigram and unigram probabilities
HYPHEN_LOG_ODDS = 4  # nats for a split word if the line ends in a hyphen, and against it if not

_MIN_UNIGRAM_LOG_PROBABILITY = -20  # nats; bounds the gain from a bigram


class WordEvidence(NamedTuple):
    """The scores of a text's words, which are its tokens with a letter and without a space."""

    token_indices: IndexArray  # [word]
    letter_counts: FloatArray  # [word], after normalization
    log_probabilities: FloatArray  # [language, word], in nats
    frequencies: FloatArray  # [language, word]; 0 for an unknown word
    bigram_gains: FloatArray  # [language, word], nats that the previous word adds
    is_split: BoolArray  # [word]: half of a word that is split over two lines


def compute_word_evidence(tokens: Tokens, lexicon: MemoizedLexicon) -> WordEvidence:
    """Return the scores of the words among `tokens`."""
    counts = tokens.class_counts
    is_word = (counts[LOWER] + counts[UPPER] > 0) & (counts[SPACE] == 0)
    token_indices = np.flatnonzero(is_word)
    is_word_type = is_word[tokens.type_examples]
    examples = tokens.type_examples[is_word_type]
    lengths = np.minimum(tokens.ends[examples] - tokens.starts[examples], MAX_WORD_LENGTH)
    texts = extract_substrings(tokens.code_points, tokens.starts[examples], lengths)
    text_indices = (np.cumsum(is_word_type) - 1)[tokens.type_ids[token_indices]]

    bigram_starts = np.flatnonzero(np.diff(token_indices) == 1)
    first, second = token_indices[bigram_starts], token_indices[bigram_starts + 1]
    split_starts = bigram_starts[
        (tokens.line_indices[first] != tokens.line_indices[second])
        & (tokens.last_classes[first] != PUNCTUATION)
        & (counts[DIGIT] + counts[SIGN] == 0)[second]
    ]
    halves = text_indices[split_starts].tolist(), text_indices[split_starts + 1].tolist()
    joined_texts = [
        texts[left].rstrip("-=¬⸗") + texts[right].lstrip("-=")
        for left, right in zip(*halves, strict=True)
    ]

    scores, score_indices = lexicon.score_words(texts + joined_texts)
    word_columns, joined_columns = score_indices[text_indices], score_indices[len(texts) :]
    log_probabilities = scores.log_probabilities.take(word_columns, 1)
    bigram_hashes = hash_bigrams(
        scores.last_hashes[word_columns[bigram_starts]],
        scores.first_hashes[word_columns[bigram_starts + 1]],
    )
    evidence = WordEvidence(
        token_indices=token_indices,
        letter_counts=scores.letter_counts[word_columns],
        log_probabilities=log_probabilities,
        frequencies=scores.frequencies.take(word_columns, 1),
        bigram_gains=_compute_bigram_gains(
            lexicon.lexicon.bigrams, bigram_hashes, bigram_starts + 1, log_probabilities
        ),
        is_split=np.zeros(len(token_indices), np.bool),
    )
    has_hyphen = tokens.last_classes[token_indices[split_starts]] == DASH
    _join_split_words(evidence, split_starts, has_hyphen, scores, joined_columns)
    return evidence


def _compute_bigram_gains(
    table: HashArray, hashes: HashArray, second_words: IndexArray, log_probabilities: FloatArray
) -> FloatArray:
    """Return the nats [language, word] that a known bigram adds to its second word.

    `hashes` and `second_words` have one item for each pair of adjacent words.
    """
    conditionals = look_up_frequencies(table, hashes)
    matches = np.flatnonzero(conditionals > 0)
    word_count = log_probabilities.shape[1]
    cells = second_words.take(matches // LANGUAGE_COUNT) + matches % LANGUAGE_COUNT * word_count
    unigrams = np.exp(np.maximum(log_probabilities.take(cells), _MIN_UNIGRAM_LOG_PROBABILITY))
    ratios = BIGRAM_WEIGHT / (1 - BIGRAM_WEIGHT) * conditionals.take(matches) / unigrams
    gains = np.zeros(log_probabilities.shape, np.float32)
    gains.put(cells, np.log(1 + ratios))
    return gains


def _join_split_words(
    evidence: WordEvidence,
    first_halves: IndexArray,
    has_hyphen: BoolArray,
    scores: WordScores,
    joined_columns: IndexArray,
) -> None:
    """Rescore in `evidence` the pairs of words that are more probable as one word.

    For each candidate pair, `first_halves` is its first word's index, and `joined_columns` is the
    joined word's index in `scores`. The halves divide its log probability by their lengths.
    """
    log_probabilities, letter_counts = evidence.log_probabilities, evidence.letter_counts
    joined = scores.log_probabilities.take(joined_columns, 1)
    separate = log_probabilities.take(first_halves, 1) + log_probabilities.take(first_halves + 1, 1)
    prior = np.where(has_hyphen, HYPHEN_LOG_ODDS, -HYPHEN_LOG_ODDS)
    accepted = np.flatnonzero(joined.max(0) + prior > separate.max(0))
    first, second = first_halves[accepted], first_halves[accepted] + 1
    total_lengths = letter_counts[first] + letter_counts[second] + 1e-6
    for half in (first, second):
        log_probabilities[:, half] = joined[:, accepted] * (letter_counts[half] / total_lengths)
        evidence.frequencies[:, half] = scores.frequencies[:, joined_columns[accepted]]
        evidence.bigram_gains[:, half], evidence.is_split[half] = 0, True
