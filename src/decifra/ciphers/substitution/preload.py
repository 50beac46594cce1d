"""Loads or builds a problem's tables and kernels, so that the clock can be paused meanwhile."""

from functools import lru_cache

import numpy as np

from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.hints import Hints
from decifra.ciphers.substitution.local_search import LocalSearch
from decifra.ciphers.substitution.problem import SubstitutionProblem
from decifra.ciphers.substitution.spacing import Spacing
from decifra.documents import Separator
from decifra.models.model import LanguageModel

_TINY_CIPHERTEXT = EncodedCiphertext(
    ["1", "2"], np.array([0, 1], np.int32), np.array([Separator.BREAK, Separator.NONE], np.uint8)
)
_TINY_KEY = np.array([1, 2], np.int32)


@lru_cache(maxsize=256)
def preload_restarts(
    problem_type: type[SubstitutionProblem], model: LanguageModel, spacing: Spacing
) -> None:
    """Run one tiny restart, once for each combination of arguments."""
    problem_type(_TINY_CIPHERTEXT, model, spacing, Hints()).run_restart(0, 1)


@lru_cache(maxsize=256)
def preload_local_search(
    problem_type: type[SubstitutionProblem], model: LanguageModel, spacing: Spacing
) -> None:
    """Run one tiny sweep with each vocabulary, once for each combination of arguments."""
    problem = problem_type(_TINY_CIPHERTEXT, model, spacing, Hints())
    for vocabulary in (problem.get_vocabulary(), *problem.get_reduced_vocabularies()):
        search = LocalSearch(problem, vocabulary, _TINY_KEY)
        search.run_sweep(0.0, 0)
        search.trace_plaintext()
