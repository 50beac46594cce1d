"""The costs of word boundaries, given the separator that the page shows before a token.

A table has one row for each `documents.Separator`: none, a gap, a line end, and a break (nothing
readable precedes the token). A row holds the cost in nats if no word starts at the token, then
the cost if one does. No cost is infinite, because scribes omit and add spaces.
"""

type BoundaryCosts = tuple[tuple[float, float], ...]

BREAK = 3  # the row for a token with nothing readable before it
_FORBIDDEN = 100  # nats

# The cipher does not mark word boundaries.
HIDDEN_SPACES: BoundaryCosts = ((0, 0), (0, 0), (0, 0), (0.7, 0.7))
# The model has no word space.
NO_SPACES: BoundaryCosts = ((0, _FORBIDDEN),) * 4

# Gaps on the page mark word boundaries. The search and known-key decoding are tuned separately.
SEARCH_WORD_GAPS: BoundaryCosts = ((0, 3.5), (4.5, 0), (0, 0), (1.5, 0.2))
DECODING_WORD_GAPS: BoundaryCosts = ((0, 4), (4.5, 0), (0, 0), (1.5, 0.2))

# The key has codes for the word space, so a boundary without one is unlikely.
SEARCH_SPACE_CODES: BoundaryCosts = ((0, 2.5), (0, 2.5), (0, 1), (1.5, 0.2))
DECODING_SPACE_CODES: BoundaryCosts = ((0, 4), (0, 4), (0, 2), (0.7, 0.7))


def forbid_word_starts(costs: BoundaryCosts) -> BoundaryCosts:
    """Return `costs` for a model without the word space: a word starts only after a break."""
    return (*((no_start_cost, _FORBIDDEN) for no_start_cost, _ in costs[:BREAK]), costs[BREAK])
