"""The exception for unusable input, and argument checks that raise it."""

from collections.abc import Iterable, Mapping
from os import PathLike


class DecifraError(Exception):
    """Input that cannot be used. The message is one line that names the location and the cause."""


def convert_to_list[Item](
    value: Item | Iterable[Item], parameter: str, item_type: type | tuple[type, ...] = str
) -> list[Item]:
    """Return `value` as a list of `item_type`. A string or a path is one item, never iterated.

    Raises `DecifraError`, naming `parameter`, if an item has another type.
    """
    is_collection = isinstance(value, Iterable) and not isinstance(
        value, str | bytes | PathLike | Mapping
    )
    items: list[Item] = list(value) if is_collection else [value]  # type: ignore[arg-type,list-item]
    for item in items:
        if not isinstance(item, item_type):
            types = item_type if isinstance(item_type, tuple) else (item_type,)
            expected = " or ".join(allowed.__name__ for allowed in types)
            raise DecifraError(f"each item of {parameter} must be a {expected}, got {item!r}")
    return items
