import numpy as np

from decifra.cleartext.frequency_table import LANGUAGE_COUNT
from decifra.cleartext.language_hmm import (
    HmmParameters,
    WordObservations,
    compute_language_posteriors,
)


def test_posteriors_follow_language_switches_across_blocks():
    expected = np.repeat([3, 9, 3], [150, 12, 140])
    word_indices = np.arange(len(expected))
    log_probabilities = np.full((LANGUAGE_COUNT, len(expected)), -12, np.float32)
    log_probabilities[expected, word_indices] = -6
    log_probabilities[:, [63, 64, 200]] = -12  # uninformative words
    words = WordObservations(
        log_probabilities=log_probabilities,
        bigram_gains=np.zeros_like(log_probabilities),
        frequencies=np.exp(log_probabilities),
        is_capitalized=np.zeros(len(expected), bool),
        is_run_start=word_indices % 10 == 0,
    )
    posteriors = compute_language_posteriors(words, HmmParameters())
    assert (posteriors.argmax(0) == expected).all()
    assert np.allclose(posteriors.sum(0), 1)
