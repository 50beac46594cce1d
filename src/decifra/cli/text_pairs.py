"""The option `--plaintext`, which pairs each cipher of a command with its known plaintext."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from decifra.errors import DecifraError

Plaintexts = Annotated[
    list[Path] | None,
    typer.Option(
        "--plaintext",
        metavar="FILE",
        help="The known plaintext, once for each cipher, in order.  [default: the PLAINTEXT tags]",
    ),
]


def pair_plaintexts(files: Sequence[str], plaintexts: Sequence[Path] | None) -> list[Path | None]:
    """Return the plaintext of each of `files`, which is None if `plaintexts` is not given."""
    if plaintexts and len(plaintexts) != len(files):
        raise DecifraError(
            "give --plaintext once for each cipher, in the same order; the number of ciphers is "
            f"{len(files)}, and of plaintexts {len(plaintexts)}"
        )
    return [*plaintexts] if plaintexts else [None] * len(files)


def process_together[Item, Result](
    item_count: int,
    load_item: Callable[[int], Item],
    process_items: Callable[[list[Item]], list[Result]],
) -> Callable[[str], Result]:
    """Process all the items that load, and return a function that replays their outcomes.

    Each call of that function returns the next item's result, or raises its `DecifraError`.
    """
    items: dict[int, Item] = {}
    outcomes: dict[int, Result | DecifraError] = {}
    for index in range(item_count):
        try:
            items[index] = load_item(index)
        except DecifraError as error:
            outcomes[index] = error
    try:
        results = process_items(list(items.values())) if items else []
        outcomes |= dict(zip(items, results, strict=True))
    except DecifraError as error:
        outcomes |= dict.fromkeys(items, error)
    pending_outcomes = map(outcomes.__getitem__, range(item_count))

    def get_next_result(_file: str) -> Result:
        outcome = next(pending_outcomes)
        if isinstance(outcome, DecifraError):
            raise outcome
        return outcome

    return get_next_result
