"""Builds a problem's tables and compiles the kernels, so that the clock can be paused meanwhile."""

import threading
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.hints import Hints
from decifra.ciphers.substitution.nomenclator.order_regimes import build_regime_tables
from decifra.ciphers.substitution.nomenclator.problem import NomenclatorProblem
from decifra.documents import Separator
from decifra.models.units.lexicon import load_word_automaton
from decifra.models.units.unit_model import load_unit_model

_TINY_CIPHERTEXT = EncodedCiphertext(
    ["1", "2"], np.array([0, 1], np.int32), np.array([Separator.BREAK, Separator.NONE], np.uint8)
)
_preloaded: set[object] = set()
_lexicon_locks: dict[object, threading.Lock] = {}
_compilation_lock = threading.Lock()


def evict_tables() -> None:
    """Free the large tables of the nomenclator search. They are loaded again on demand."""
    for load_table in (load_word_automaton, load_unit_model, build_regime_tables):
        load_table.cache_clear()


def limit_matrix_threads() -> AbstractContextManager[object]:
    """Keep each matrix product on its task's thread, so that `jobs` holds and results repeat."""
    return _find_thread_pools().limit(limits=1, user_api="blas")  # type: ignore[no-any-return]


@cache
def _find_thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def preload_problem(problem: NomenclatorProblem) -> None:
    """Put the tables of `problem` into the disk cache, once in a process."""
    tables = problem.lexicon, problem.profile
    if tables in _preloaded:
        return
    with _lexicon_locks.setdefault(problem.lexicon, threading.Lock()):  # Profiles share tables.
        problem.preload_scorer()
    with _compilation_lock:
        if not _preloaded:
            tiny = replace(problem, ciphertext=_TINY_CIPHERTEXT, hints=Hints(), layout_index=0)
            tiny.refine_candidate(
                tiny.start_from_beliefs(1, True, 0, lambda: False), 0, lambda: False
            )
        _preloaded.add(tables)
