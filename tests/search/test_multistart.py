"""The family-independent search, on the minimal family of conftest.py."""

import logging
import math
import random
import threading
from collections import Counter

import numpy as np
import pytest

from decifra import DecifraError
from decifra.search.budget import SearchBudget
from decifra.search.calibration import decide_verdict, estimate_key_confidence
from decifra.search.candidate import subtract_costs
from decifra.search.context import SearchContext
from decifra.search.portfolio import PortfolioConfig, RestartPortfolio
from decifra.search.protocols import Evidence
from decifra.search.schedule import Round, SearchSchedule

SCHEDULE = SearchSchedule((Round(6, 10, 0), Round(6, 10, 5)), max_stall_steps=3e6, max_steps=1e7)
STRONG_EVIDENCE = Evidence(500.0, 1.2, 10.0, 500)


def test_search_selects_problem_with_lowest_cost(create_vigenere_problem):
    problems = [(create_vigenere_problem(period), 1.0) for period in (2, 3, 4, 6)]
    search = SearchContext(0, SearchBudget(1)).create_search(problems, SCHEDULE)
    assert search.run_rounds()[0].key == (5, 0, 23)


def test_search_logs_one_debug_line_per_round(create_vigenere_problem, caplog):
    context = SearchContext(0, SearchBudget(1))
    search = context.create_search([(create_vigenere_problem(2), 1.0)], SCHEDULE)
    with caplog.at_level(logging.DEBUG, "decifra.search"):
        search.run_rounds()
    assert len(caplog.messages) > 1
    for index, message in enumerate(caplog.messages):
        assert message.startswith(f"round {index} of VigenereProblem: model=en-1600")
    assert caplog.messages[-1].endswith(f"steps={context.budget.step_count}")


def test_context_reports_only_improvements_across_stages(create_vigenere_problem):
    reported = []
    context = SearchContext(0, SearchBudget(1), reported.append)
    for period in (3, 2):
        context.create_search([(create_vigenere_problem(period), 1.0)], SCHEDULE).run_rounds()
    ranks = [(not candidate.is_rescored, candidate.cost) for candidate in reported]
    assert ranks == sorted(set(ranks), reverse=True)
    assert reported[-1].key == (5, 0, 23)


def test_cancelled_search_still_returns_rescored_candidate(create_vigenere_problem):
    cancel = threading.Event()
    cancel.set()
    context = SearchContext(0, SearchBudget(1, cancel=cancel))
    (candidate,) = context.create_search([(create_vigenere_problem(3), 1.0)], SCHEDULE).run_rounds()
    assert candidate.is_rescored


def test_portfolio_allocates_restarts_by_weight(create_vigenere_problem):
    problems = [(create_vigenere_problem(1), 3.0), (create_vigenere_problem(2), 1.0)]
    portfolio = RestartPortfolio(problems, PortfolioConfig(), random.Random(0))
    tasks = portfolio.create_restarts(42, 0, False, None)
    counts = Counter(task().problem.period for task in tasks)
    assert counts[1] == pytest.approx(3 * counts[2], abs=4)


def test_subtract_costs_removes_rounding_noise():
    assert all(subtract_costs((units + 36) / 12, units / 12) == 3 for units in range(5000))


def test_budget_fraction_limits_stage_but_not_search():
    budget = SearchBudget(1, max_steps=100)
    budget.step_count = 50
    with budget.limit_to_fraction(0.4):
        assert budget.is_exhausted()
        assert not budget.should_stop()
    assert not budget.is_exhausted()


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"jobs": 0}, "jobs must be greater than 0, got 0"),
        ({"jobs": 1.5}, "jobs must be an integer, got 1.5"),
        ({"max_steps": -1}, "max_steps must be greater than 0, got -1"),
        ({"time_limit": math.nan}, "time_limit must be greater than 0, got nan"),
        ({"time_limit": "5"}, "time_limit must be a number of seconds, got '5'"),
    ],
)
def test_budget_rejects_invalid_limit(limits, message):
    with pytest.raises(DecifraError, match=message):
        SearchBudget(**limits)


def test_key_confidence_rises_with_evidence_and_falls_for_flexible_key():
    weak_evidence = Evidence(20.0, 0.5, 0.4, 300)
    assert (
        estimate_key_confidence(weak_evidence, is_flexible_key=True)
        < estimate_key_confidence(weak_evidence, is_flexible_key=False)
        < 0.9
        < estimate_key_confidence(STRONG_EVIDENCE, is_flexible_key=False)
    )


@pytest.mark.parametrize(
    ("confidence", "unknown_count", "key_confidence", "evidence", "expected"),
    [
        (0.95, 8, 1.0, STRONG_EVIDENCE, "solved"),
        (0.95, 20, 1.0, STRONG_EVIDENCE, "partial"),
        (1.0, 0, 0.5, STRONG_EVIDENCE, "partial"),
        (0.3, 0, 1.0, STRONG_EVIDENCE, "unsolved"),
        (1.0, 0, 1.0, Evidence(5.0, 1.0, 0.2, 100), "unsolved"),
    ],
)
def test_verdict_follows_expected_accuracy(
    confidence, unknown_count, key_confidence, evidence, expected
):
    confidences, is_known = np.full(100, confidence), np.arange(100) >= unknown_count
    assert decide_verdict(confidences, is_known, key_confidence, evidence) == expected


def test_reserved_seconds_end_search_before_assessment(monkeypatch):
    budget = SearchBudget(1, time_limit=10)
    monkeypatch.setattr(SearchBudget, "elapsed_seconds", 7)
    assert not budget.should_stop()
    budget.reserve_seconds(4)
    assert budget.should_stop() and not budget.should_stop_assessment()
    budget.reserve_seconds(1000)
    monkeypatch.setattr(SearchBudget, "elapsed_seconds", 2)
    assert not budget.should_stop()
