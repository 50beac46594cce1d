"""What the benchmarks share: the real ciphers' solutions, their metric, and printed tables."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from decifra.text.normalization import get_base_letter

MIN_SOLVED_ACCURACY, MAX_UNSOLVED_ACCURACY = 0.8, 0.7


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print `rows` as Markdown, one at a time, so that a long run shows its progress."""
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def read_truth(directory: Path) -> list[tuple[str, str | None]]:
    """Return each token's symbol and value from `directory`. An unknown value is None."""
    lines = (directory / "truth.tsv").read_text(encoding="utf-8").splitlines()
    rows = (line.partition("\t") for line in lines if line)
    return [
        (symbol, None if value == "?" else value.replace("_", " ")) for symbol, _, value in rows
    ]


def normalize_value(value: str | None) -> str | None:
    """Return `value` without case, diacritics or spaces, and with u for v and i for j."""
    if value is None:
        return None
    letters = "".join(get_base_letter(letter) for letter in value.lower().replace("ß", "ss"))
    return letters.replace(" ", "").replace("v", "u").replace("j", "i")


def compare_tokens(
    truth: Sequence[tuple[str, str | None]], tokens: Sequence[Sequence]
) -> list[bool | None]:
    """Return for each of `tokens` whether a token of `truth` has its offset, symbol and value.

    An offset counts written characters. None marks a token whose true value is unknown.
    """
    true_tokens, offset = {}, 0
    for symbol, value in truth:
        true_tokens[offset, symbol] = value
        offset += len(symbol)
    matches: list[bool | None] = []
    offset = 0
    for symbol, value, *_ in tokens:
        true_value = true_tokens.get((offset, symbol), "\0")
        matches.append(
            None if true_value is None else normalize_value(true_value) == normalize_value(value)
        )
        offset += len(symbol)
    return matches


def compute_token_accuracy(
    truth: Sequence[tuple[str, str | None]], tokens: Sequence[Sequence]
) -> float:
    """Return the fraction of the tokens of `truth` with a known value that `tokens` matches."""
    match_count = compare_tokens(truth, tokens).count(True)
    return match_count / sum(value is not None for _, value in truth)


def is_wrong_verdict(verdict: str, accuracy: float) -> bool:
    """Return whether `verdict` misleads about a nomenclator that is read with `accuracy`."""
    if verdict == "solved":
        return accuracy < MIN_SOLVED_ACCURACY
    return verdict == "unsolved" and accuracy > MAX_UNSOLVED_ACCURACY
