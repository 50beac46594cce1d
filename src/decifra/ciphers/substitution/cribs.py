"""The search for the position of a crib."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import batched

from decifra.ciphers.substitution.hints import Crib, Hints
from decifra.ciphers.substitution.homophonic import HomophonicProblem
from decifra.ciphers.substitution.homophonic_schedule import create_homophonic_schedule
from decifra.ciphers.substitution.problem import SubstitutionCandidate
from decifra.errors import DecifraError
from decifra.search.context import SearchContext


@dataclass(frozen=True)
class CribConfig:
    """The tuning constants of crib placement."""

    screened_placement_count: int = 400
    screening_batch_size: int = 20
    """The screening ends after a batch of placements if the stage has used its budget."""
    reliable_log_ratio_per_symbol: float = 1.5
    reliable_placement_count: int = 2
    """With that much evidence for the key, only this many placements closest to it are screened."""
    screening_warm_sweep_count: int = 20
    screening_cold_sweep_count: int = 150
    screening_seeds: tuple[int, ...] = (0, 9)
    """Each placement gets one restart from the best key, and one random restart for each seed."""
    searched_placement_count: int = 8
    search_warm_sweep_count: int = 10
    name_allowance_per_letter: float = 1.5
    """The nats by which a name may worsen the key, since the model gives names a high cost."""


CONFIG = CribConfig()


def apply_crib(
    context: SearchContext, crib: Crib, candidates: list[SubstitutionCandidate]
) -> list[SubstitutionCandidate]:
    """Screen each position at which `crib` fits, and search on from the most promising ones.

    Return the new refined candidates, or `candidates` if an uncertain crib does not fit.
    """
    best = candidates[0]
    problem, key_table = best.problem, best.get_key_table()
    placements = list(problem.hints.iter_crib_placements(crib, problem.ciphertext))
    if not placements and crib.is_certain:
        raise DecifraError(
            f"the crib {crib.letters!r} fits nowhere: at every position it gives a symbol two "
            "values, or contradicts another hint"
        )
    if not placements:
        return candidates

    def count_changed_values(hints: Hints) -> int:
        return sum(key_table.get(code, value) != value for code, value in hints.pins.items())

    is_reliable = best.evidence.log_ratio_per_symbol >= CONFIG.reliable_log_ratio_per_symbol
    max_count = CONFIG.reliable_placement_count if is_reliable else CONFIG.screened_placement_count
    trials = [
        HomophonicProblem(problem.ciphertext, problem.model, problem.spacing, hints)
        for hints in sorted(placements, key=count_changed_values)[:max_count]
    ]
    schedule = create_homophonic_schedule([problem])
    screening = context.create_search([(trial, 1.0) for trial in trials], schedule)
    for batch in batched(trials, CONFIG.screening_batch_size, strict=False):
        screening.run_restarts(
            screening.portfolio.create_restart(
                trial, CONFIG.screening_warm_sweep_count, trial.import_key(key_table)
            )
            for trial in batch
        )
        screening.run_restarts(
            partial(trial.run_restart, seed, CONFIG.screening_cold_sweep_count)
            for seed in CONFIG.screening_seeds
            for trial in batch
        )
        if context.budget.is_exhausted():
            break

    winners = screening.portfolio.get_group_winners()[: CONFIG.searched_placement_count]
    search = context.create_search([(winner.problem, 1.0) for winner in winners], schedule)
    search.run_restarts(
        search.portfolio.create_restart(
            winner.problem, CONFIG.search_warm_sweep_count, winner.problem.transfer_key(winner)
        )
        for winner in winners
    )
    placed = search.run_rounds()
    position_cost = math.log(len(problem.ciphertext))
    allowance = CONFIG.name_allowance_per_letter * len(crib.letters) - position_cost
    return placed if crib.is_certain or placed[0].cost < best.cost + allowance else candidates
