"""The schedule of a search for a key of letters, scaled to the size of the cipher."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from decifra.ciphers.substitution.problem import SubstitutionProblem
from decifra.search.portfolio import PortfolioConfig
from decifra.search.schedule import Round, SearchSchedule


@dataclass(frozen=True)
class HomophonicScheduleConfig:
    """The tuning constants of the schedule. Sparsity is the number of symbols per token."""

    rounds: tuple[Round, ...] = (
        Round(4, 45, 3),
        Round(6, 100, 4),
        Round(8, 200, 8),
        Round(16, 300, 12),
        Round(24, 400, 20),
    )
    """The rounds after a first quick one, before they are scaled."""
    min_restart_count: int = 4
    restarts_per_extra_problem: int = 3
    first_sweeps_per_sparsity: int = 38
    sweep_granularity: int = 5
    first_sweep_range: tuple[int, int] = (15, 45)
    """The first round has sweep_granularity * round(first_sweeps_per_sparsity * sparsity) sweeps,
    within this range. No later round is shortened below its upper end."""

    large_key_symbol_count: int = 75
    max_key_size_ratio: float = 5
    key_size_exponent: float = 1.6
    """A large key anneals slowly: sweeps grow with this power of its relative size."""
    long_text_token_count: int = 1000
    long_text_tokens_per_symbol: int = 8
    max_shortening: float = 4
    """Beyond both long-text sizes, restarts become shorter and more numerous: such a text freezes
    too fast for slow cooling to help, and its refinement is expensive."""

    stall_steps: float = 40e6
    """The stall limit for one problem with a sparse text."""
    stall_sparsity_scale: float = 4.7
    min_stall_factor: float = 0.08
    """The limit shrinks by (stall_sparsity_scale * sparsity) ** 3, down to this factor: with many
    tokens for each symbol, a key of letters is found soon or never."""
    refinement_steps_per_token: int = 6000
    """Added to the stall limit for the steps that go to refining wrong keys, not to restarts."""
    stall_decay: float = 1.2
    max_stall_multiple: float = 2.5
    max_steps: float = 130e6
    max_steps_per_token: float = 20e3
    """The stage ends at that multiple of the stall limit, or at the larger of these two limits."""


CONFIG = HomophonicScheduleConfig()
PORTFOLIO_CONFIG = PortfolioConfig(uniform_restart_count=6)


def create_homophonic_schedule(problems: Collection[SubstitutionProblem]) -> SearchSchedule:
    """Return the schedule for `problems`, scaled to the ciphertext of the first."""
    ciphertext = next(iter(problems)).ciphertext
    symbol_count, token_count = len(ciphertext.codes), len(ciphertext)
    sparsity = symbol_count / token_count

    key_size_ratio = min(CONFIG.max_key_size_ratio, symbol_count / CONFIG.large_key_symbol_count)
    lengthening = max(1, key_size_ratio**CONFIG.key_size_exponent)
    text_size_ratio = min(
        token_count / CONFIG.long_text_token_count,
        1 / (CONFIG.long_text_tokens_per_symbol * sparsity),
    )
    shortening = max(1, min(CONFIG.max_shortening, text_size_ratio))
    min_sweeps, max_sweeps = CONFIG.first_sweep_range
    sweep_count = CONFIG.sweep_granularity * round(CONFIG.first_sweeps_per_sparsity * sparsity)
    sweep_count = min(max_sweeps, max(min_sweeps, sweep_count))
    rounds = _scale_rounds(sweep_count, round(lengthening, 1), round(shortening, 1), len(problems))

    stall_factor = max(CONFIG.min_stall_factor, min(1, CONFIG.stall_sparsity_scale * sparsity) ** 3)
    stall_steps = CONFIG.stall_steps * math.sqrt(len(problems)) * stall_factor
    stall_steps += CONFIG.refinement_steps_per_token * token_count
    step_limit = max(CONFIG.max_steps, CONFIG.max_steps_per_token * token_count)
    return SearchSchedule(
        rounds,
        max_stall_steps=stall_steps,
        max_steps=min(CONFIG.max_stall_multiple * stall_steps, step_limit),
        stall_decay=CONFIG.stall_decay,
        portfolio=PORTFOLIO_CONFIG,
    )


@lru_cache(maxsize=256)
def _scale_rounds(
    first_sweep_count: int, lengthening: float, max_shortening: float, problem_count: int
) -> tuple[Round, ...]:
    first_round = Round(CONFIG.min_restart_count, first_sweep_count, depth=0)
    rounds = []
    for restart_count, sweep_count, depth in (first_round, *CONFIG.rounds):
        shortening = max(1, min(max_shortening, sweep_count / CONFIG.first_sweep_range[1]))
        restart_count = max(CONFIG.min_restart_count, int(restart_count / lengthening))
        restart_count += CONFIG.restarts_per_extra_problem * (problem_count - 1)
        sweep_count = int(sweep_count * lengthening / shortening)
        rounds.append(Round(int(restart_count * shortening**2), sweep_count, depth))
    return tuple(rounds)
