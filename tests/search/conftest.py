"""A minimal cipher family, which shows that the search needs nothing from substitution keys."""

import math
import random

import numpy as np
import pytest

from decifra.search.candidate import Candidate, CostBreakdown
from decifra.search.protocols import Evidence, SearchProblem
from decifra.text.normalization import normalize_text

ALPHABET = "abcdefghijklmnopqrstuvwxyz"
SHIFTS = (5, 0, 23)


class VigenereProblem(SearchProblem):
    """A Vigenère cipher of known period under letter frequencies. A key is a tuple of shifts.

    It implements only the abstract methods, so it also tests the protocol's defaults.
    """

    def __init__(self, ciphertext, model, period):
        self.ciphertext, self.model, self.period = ciphertext, model, period
        frequencies = model.letter_frequencies[model.alphabet.encode(ALPHABET)]
        self.letter_costs = -np.log(frequencies + 1e-4)

    def run_restart(self, seed, sweep_count, initial_key=None):
        rng = random.Random(seed)
        key = initial_key or tuple(rng.randrange(26) for _ in range(self.period))
        for _ in range(sweep_count):
            key = self.change_shift(key, rng.randrange(self.period), [rng.randrange(26)])
        return self.create_candidate(key, is_rescored=False)

    def refine_candidate(self, candidate, seed, should_stop):
        key = candidate.key
        for column in range(self.period):
            if not should_stop():
                key = self.change_shift(key, column, range(26))
        return self.create_candidate(key, is_rescored=True)

    def transfer_key(self, candidate):
        return tuple(np.resize(candidate.key, self.period).tolist())

    def compute_similarity(self, first, second):
        return float(np.mean(self.decrypt_letters(first.key) == self.decrypt_letters(second.key)))

    def compute_evidence(self, cost):
        token_count = len(self.ciphertext)
        log_ratio = token_count * math.log(26) - cost
        log_ratio_per_token = (log_ratio + self.period * math.log(26)) / token_count
        return Evidence(log_ratio, log_ratio_per_token, log_ratio / self.period, token_count)

    def decrypt_tokens(self, candidate):
        return [ALPHABET[letter] for letter in self.decrypt_letters(candidate.key)]

    def decrypt_letters(self, key):
        return (np.array(self.ciphertext) - np.resize(key, len(self.ciphertext))) % 26

    def compute_plaintext_cost(self, key):
        return float(self.letter_costs[self.decrypt_letters(key)].sum())

    def change_shift(self, key, column, shifts):
        keys = [(*key[:column], shift, *key[column + 1 :]) for shift in shifts]
        return min([key, *keys], key=self.compute_plaintext_cost)

    def create_candidate(self, key, is_rescored):
        key_cost = self.period * math.log(26)
        costs = CostBreakdown.from_parts(self.compute_plaintext_cost(key), 0.0, key_cost)
        return Candidate(self, key, costs, 100_000, is_rescored)


@pytest.fixture(scope="session")
def plaintext(letter):
    return normalize_text(letter, "en").replace(" ", "")


@pytest.fixture(scope="session")
def create_vigenere_problem(plaintext, english):
    """Return a function from a period to a problem. The true period is 3."""
    letters = np.array([ALPHABET.index(character) for character in plaintext])
    ciphertext = tuple(((letters + np.resize(SHIFTS, len(letters))) % 26).tolist())
    return lambda period: VigenereProblem(ciphertext, english, period)
