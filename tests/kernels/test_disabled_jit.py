"""The kernels give the same results as plain Python, with `NUMBA_DISABLE_JIT=1`, as compiled.

Run as a script, this module prints the results of its process's mode as JSON.
"""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import decifra
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.extended_alphabet import ExtendedAlphabetProblem
from decifra.ciphers.substitution.hints import Hints
from decifra.ciphers.substitution.homophonic import HomophonicProblem
from decifra.ciphers.substitution.local_search import LocalSearch
from decifra.ciphers.substitution.spacing import Spacing
from decifra.documents import cut
from decifra.kernels.jit import IS_JIT_DISABLED
from decifra.models.registry import find_model

PLAINTEXT = "mylordicametothetownlastnightandfoundthegatesshut"


def compute_results():
    """Run each substitution and alignment kernel on a tiny cipher."""
    document = decifra.parse_document(" ".join(str(ord(letter) - 80) for letter in PLAINTEXT))
    ciphertext = EncodedCiphertext.from_tokens(cut(document, "space").tokens)
    keys, costs = [], []
    for problem_type in (HomophonicProblem, ExtendedAlphabetProblem):
        problem = problem_type(ciphertext, find_model("en", 1650), Spacing.HIDDEN, Hints())
        annealed = problem.run_restart(1, 3)
        search = LocalSearch(problem, problem.get_vocabulary(), annealed.key)
        move_costs = search.run_sweep(10.0, 1, exact_margin=1000).costs
        keys += [annealed.key.tolist(), search.state.key.tolist()]
        costs += [float(annealed.cost), float(np.sum(move_costs))]
    alignment = decifra.align(document, text=PLAINTEXT, language="en", boundary="space")
    return {"keys": keys, "costs": costs, "reading": alignment.reading}


def test_kernels_without_jit_equal_compiled_kernels():
    expected = compute_results()  # first, so that the subprocess finds the model's tables cached
    process = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", __file__],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    results = json.loads(process.stdout)
    assert results["is_jit_disabled"]
    assert results["keys"] == expected["keys"]
    assert results["costs"] == pytest.approx(expected["costs"], rel=1e-5)
    assert results["reading"] == expected["reading"]
    assert results["reading"].replace(" ", "") == PLAINTEXT


if __name__ == "__main__":
    print(json.dumps(compute_results() | {"is_jit_disabled": IS_JIT_DISABLED}))
