"""Measure how consistently an alignment gives each code the same value."""

from collections import Counter

from decifra.alignment.lattice import SKIPPED, Arcs, Band
from decifra.alignment.problem import AlignmentProblem

_MIN_VOTE_PROBABILITY = 0.5
_MIN_NULL_FRACTION = 0.8  # a code with this fraction of empty values is a null
_MIN_LETTER_VOTE_FRACTION = 0.5  # if fewer votes are for codes that are not nulls, agreement falls


def count_votes(problem: AlignmentProblem, arcs: Arcs) -> dict[int, Counter[str]]:
    """Return for each code how many likely `arcs` give it each value."""
    is_vote = (arcs.probabilities > _MIN_VOTE_PROBABILITY) & (arcs.lengths != SKIPPED)
    columns = problem.codes.ravel()[arcs.occurrences], arcs.positions, arcs.positions + arcs.lengths
    spans = zip(*(column[is_vote].tolist() for column in columns), strict=True)
    letters = problem.plaintext.letters
    counts = Counter((code, letters[start:end]) for code, start, end in spans)
    votes: dict[int, Counter[str]] = {}
    for (code, value), count in counts.items():
        votes.setdefault(code, Counter())[value] = count
    return votes


def count_confirmations(problem: AlignmentProblem, arcs: Arcs) -> int:
    """Return how many occurrences repeat their code's most frequent non-empty value."""
    return sum(
        max(count for value, count in votes.items() if value) - 1
        for votes in count_votes(problem, arcs).values()
        if any(votes)
    )


def compute_agreement(problem: AlignmentProblem, arcs: Arcs) -> float:
    """Return the fraction of repeated occurrences that have their code's most frequent value."""
    all_votes = list(count_votes(problem, arcs).values())
    letter_votes = [votes for votes in all_votes if votes[""] < _MIN_NULL_FRACTION * votes.total()]
    agreeing_count = sum(max(votes.values()) - 1 for votes in letter_votes)
    agreement = agreeing_count / max(1, sum(votes.total() - 1 for votes in letter_votes))
    # Any alignment can be made to agree by treating most codes as nulls.
    vote_count = max(1, sum(map(Counter.total, all_votes)))
    letter_vote_fraction = sum(map(Counter.total, letter_votes)) / vote_count
    return agreement * min(1, letter_vote_fraction / _MIN_LETTER_VOTE_FRACTION)


def compute_global_agreement(problem: AlignmentProblem, arcs: Arcs, band: Band) -> float:
    """Return `compute_agreement`, with what the shorter text has unaligned as disagreement."""
    is_aligned = arcs.lengths != SKIPPED
    probabilities = arcs.probabilities[is_aligned]
    widths = arcs.occurrences[is_aligned] % problem.max_width + 1
    row_coverage = probabilities @ widths / band.row_count
    letter_coverage = probabilities @ arcs.lengths[is_aligned] / problem.letter_count
    return float(compute_agreement(problem, arcs) * max(row_coverage, letter_coverage))
