"""The rounds of a search stage, and the rule that ends it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from decifra.search.pool import PoolConfig
from decifra.search.portfolio import PortfolioConfig


class Round(NamedTuple):
    """The amount of work in one round."""

    restart_count: int
    sweep_count: int
    """The length of each restart."""
    depth: int
    """The amount of work on the best refined candidates; see `SearchProblem.perturb_candidate`."""


@dataclass(frozen=True)
class SearchSchedule:
    """The configuration of one `MultiStartSearch`. Costs are in nats, and work is in steps."""

    rounds: tuple[Round, ...]
    """The rounds in order. The last one repeats."""
    max_stall_steps: float
    """Steps without an improvement that end the search, while no key beats the null model."""
    max_steps: float
    """The limit for this stage, whatever its progress."""
    stall_decay: float = 1.0
    """The stall limit shrinks by a factor exp(stall_decay) for each nat of evidence per symbol."""
    min_stall_steps: float = 1.5e6
    """The floor under the shrinking stall limit."""
    sufficient_log_ratio: float = 5.0
    """The evidence per symbol at which the search ends without waiting for a stall."""
    continues_while_improving: bool = False
    """Whether large improvements keep the search going, however strong the evidence is."""

    min_support: int = 3
    """The number of restarts that must agree before a shallow round refines their key."""
    support_similarity: float = 0.7
    """The fraction of tokens on which two restarts must agree to support each other."""
    min_thorough_depth: int = 5
    """Rounds of this depth always refine, and refine more candidates."""
    min_wide_depth: int = 8
    """Rounds of this depth run three perturbations instead of two."""
    first_warm_start_round: int = 3
    """The index of the first round in which some restarts continue from the leaders' keys."""
    clear_model_lead: float = 20.0
    """A language model that leads by this much gets extra restarts."""
    max_restart_reduction: float = 4.0
    """A lead of over twice `clear_model_lead` divides the restarts, by at most this factor."""
    min_improvement: float = 1.0
    """A smaller decrease in cost does not reset the stall count."""
    min_large_improvement: float = 3.0
    """The decrease in cost that `continues_while_improving` requires of a round."""
    tokens_per_improvement_nat: float = 200.0
    """Both improvement thresholds grow by one nat for this many tokens."""

    portfolio: PortfolioConfig = field(default_factory=PortfolioConfig)
    pool: PoolConfig = field(default_factory=PoolConfig)

    def get_round(self, round_index: int) -> Round:
        """Return the round with the zero-based `round_index`."""
        return self.rounds[min(round_index, len(self.rounds) - 1)]

    def compute_stall_limit(self, log_ratio_per_symbol: float) -> float:
        """Return the stall limit in steps: stronger evidence makes a better key less probable."""
        decay = math.exp(-self.stall_decay * max(0, log_ratio_per_symbol))
        return max(self.max_stall_steps * decay, self.min_stall_steps)
