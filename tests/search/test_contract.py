"""What every `SearchProblem` and `CipherSolver` must do. Add a new family to the fixtures."""

import copy
import math
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import decifra
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.extended_alphabet import ExtendedAlphabetProblem
from decifra.ciphers.substitution.hints import Hints
from decifra.ciphers.substitution.homophonic import HomophonicProblem
from decifra.ciphers.substitution.nomenclator.problem import NomenclatorProblem
from decifra.ciphers.substitution.pipeline import SubstitutionSolver
from decifra.ciphers.substitution.spacing import Spacing
from decifra.ciphers.thesis.problem import ThesisProblem, ThesisSolver
from decifra.documents import cut
from decifra.models.units.profiles import PROFILES
from decifra.search.budget import SearchBudget
from decifra.search.context import SearchContext
from decifra.search.schedule import Round, SearchSchedule

SWEEP_COUNT = 20
SCHEDULE = SearchSchedule((Round(4, 60, 5),), max_stall_steps=20e6, max_steps=60e6)
SUBSTITUTION_PROBLEMS = {
    "homophonic": HomophonicProblem,
    "extended-alphabet": ExtendedAlphabetProblem,
    "thesis": ThesisProblem,
}
SOLVERS = {
    "homophonic": partial(SubstitutionSolver, letters_only=True),
    "nomenclator": SubstitutionSolver,
    "thesis": ThesisSolver,
}


def never_stop():
    return False


def encode_symbols(symbols):
    document = decifra.parse_document(" ".join(symbols))
    return EncodedCiphertext.from_tokens(cut(document, "space").tokens)


def compute_accuracy(candidate, plaintext):
    pairs = zip(candidate.problem.decrypt_tokens(candidate), plaintext, strict=True)
    return sum(value == expected for value, expected in pairs) / len(plaintext)


def summarize_candidate(candidate):
    return candidate.problem.decrypt_tokens(candidate), candidate.costs, candidate.step_count


def run_search(problem, jobs):
    budget = SearchBudget(jobs)
    search = SearchContext(1, budget).create_search([(problem, 1.0)], SCHEDULE)
    return search.run_rounds(), budget.step_count


@pytest.fixture(scope="module")
def symbols(letter):
    return decifra.encrypt(letter, homophones="simple", language="en", year=1650, seed=1).symbols


@pytest.fixture(scope="module", params=[*SUBSTITUTION_PROBLEMS, "nomenclator", "vigenere"])
def problem(request, symbols, english, create_vigenere_problem):
    if request.param == "vigenere":
        return create_vigenere_problem(3)
    if request.param == "nomenclator":
        return NomenclatorProblem(encode_symbols(symbols), english, PROFILES["sparse"])
    problem_type = SUBSTITUTION_PROBLEMS[request.param]
    return problem_type(encode_symbols(symbols), english, Spacing.HIDDEN, Hints())


@pytest.fixture(scope="module")
def restarted(problem):
    return problem.run_restart(1, SWEEP_COUNT)


@pytest.fixture(scope="module")
def search_result(problem):
    return run_search(problem, jobs=1)


@pytest.fixture(scope="module")
def solved(search_result):
    return search_result[0][0]


def test_search_recovers_plaintext(problem, solved, plaintext):
    assert not problem.is_underdetermined
    assert compute_accuracy(solved, plaintext) > 0.98


def test_search_returns_rescored_candidates_by_ascending_cost(search_result):
    candidates, _ = search_result
    costs = [candidate.cost for candidate in candidates]
    assert costs == sorted(costs)
    assert all(candidate.is_rescored for candidate in candidates)


def test_search_result_is_independent_of_thread_count(problem, search_result):
    candidates, step_count = run_search(problem, jobs=2)
    assert step_count == search_result[1]
    assert [*map(summarize_candidate, candidates)] == [*map(summarize_candidate, search_result[0])]


def test_restart_depends_only_on_seed_in_concurrent_threads(problem):
    run_restart = partial(problem.run_restart, sweep_count=1)
    seeds = [10, 20, 30, 10]
    expected = [summarize_candidate(run_restart(seed)) for seed in seeds]
    with ThreadPoolExecutor(2) as executor:
        assert [*map(summarize_candidate, executor.map(run_restart, seeds))] == expected
    assert expected[0] == expected[3] != expected[1]


def test_cost_parts_add_up_to_total(problem, restarted, solved):
    for candidate in (restarted, problem.rescore_candidate(restarted, 0), solved):
        plaintext_cost, channel_cost, key_cost, total_cost = candidate.costs
        assert candidate.problem is problem
        assert candidate.step_count > 0
        assert plaintext_cost + channel_cost + key_cost == pytest.approx(total_cost, abs=1e-6)


def test_costs_are_in_nats(problem, solved):
    """English has 1 to 3 nats per letter, and a key without homophones costs little more."""
    token_count = len(problem.ciphertext)
    warm_started = problem.run_restart(0, 1, problem.transfer_key(solved))
    for candidate in (solved, warm_started):
        assert 1 < candidate.costs.plaintext / token_count < math.log(26)
        assert abs(candidate.costs.channel) / token_count < 0.5
        assert 0 < candidate.costs.key / token_count < 0.5


def test_evidence_falls_with_cost_and_is_positive_for_right_key(problem, solved):
    assert solved.evidence == problem.compute_evidence(solved.cost)
    assert min(solved.evidence) > 0
    assert solved.evidence.token_count <= len(problem.ciphertext)
    worse = problem.compute_evidence(solved.cost + 10)
    assert worse.log_likelihood_ratio == pytest.approx(
        solved.evidence.log_likelihood_ratio - 10, abs=0.5
    )


def test_refinement_does_not_raise_rescored_cost(problem, restarted):
    rescored = problem.rescore_candidate(restarted, 0)
    refined = problem.refine_candidate(rescored, 0, never_stop)
    assert rescored.is_rescored
    assert refined.is_rescored
    assert refined.cost <= rescored.cost + 1e-6


@pytest.mark.parametrize("is_stopped", [False, True])
def test_improvement_returns_rescored_candidate_and_keeps_input(problem, solved, is_stopped):
    original_key = copy.deepcopy(solved.key)
    improvements = [
        problem.refine_candidate(solved, 0, lambda: is_stopped),
        problem.perturb_candidate(solved, 2, 0, lambda: is_stopped),
        problem.anneal_candidate(solved, 2, 0, lambda: is_stopped),
    ]
    problem.run_restart(0, 1, solved.key)
    assert all(result.is_rescored and result.problem is problem for result in improvements)
    assert np.array_equal(solved.key, original_key)


def test_restart_from_transferred_key_keeps_plaintext(problem, solved, plaintext):
    warm_started = problem.run_restart(0, 1, problem.transfer_key(solved))
    assert compute_accuracy(warm_started, plaintext) > 0.8


def test_similarity_is_fraction_of_equal_tokens(problem, solved):
    other = problem.run_restart(2, 1)
    pairs = zip(problem.decrypt_tokens(solved), problem.decrypt_tokens(other), strict=True)
    expected = np.mean([first == second for first, second in pairs])
    assert problem.compute_similarity(solved, solved) == 1
    assert problem.compute_similarity(solved, other) == pytest.approx(expected, abs=0.02)
    assert problem.compute_similarity(other, solved) == problem.compute_similarity(solved, other)


@pytest.mark.parametrize("solver_name", SOLVERS)
def test_solver_assesses_every_token_and_reports_progress(solver_name, symbols, english, plaintext):
    reported = []
    context = SearchContext(1, SearchBudget(1, 10_000_000), reported.append)
    solver = SOLVERS[solver_name](context, {english: 1.0}, Hints())
    assessment = solver.solve_ciphertext([encode_symbols(symbols)])
    confidences, accuracy = (
        assessment.token_confidences,
        compute_accuracy(assessment.candidate, plaintext),
    )
    assert confidences.shape == assessment.word_starts.shape == (len(symbols),)
    assert ((confidences >= 0) & (confidences <= 1)).all()
    assert accuracy > 0.8
    assert confidences.mean() == pytest.approx(accuracy, abs=0.1)
    assert assessment.verdict != "unsolved"
    assert reported
    assert context.budget.step_count > 0


@pytest.mark.parametrize("solver_name", SOLVERS)
def test_solver_leaves_shuffled_text_unsolved(solver_name, symbols, english):
    shuffled = encode_symbols(random.Random(0).sample(symbols, len(symbols)))
    solver = SOLVERS[solver_name](SearchContext(1, SearchBudget(1, 10**6)), {english: 1.0}, Hints())
    assert solver.solve_ciphertext([shuffled]).verdict == "unsolved"


def test_search_package_imports_no_cipher_family():
    script = (
        "import sys, decifra.search.context, decifra.search.calibration;"
        "print([name for name in sys.modules if name.startswith(('decifra.ciphers', 'numba'))])"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert output.strip() == b"[]"
