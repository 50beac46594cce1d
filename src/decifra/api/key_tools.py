"""`compare` and `lay_out_key`: the functions that read keys and no cipher."""

from decifra.api.decoding import KeySource, load_key
from decifra.keys.comparison import KeyComparison
from decifra.keys.layout import KeyLayout, build_layout

__all__ = ["KeyComparison", "KeyLayout", "compare", "lay_out_key"]


def compare(first: KeySource, second: KeySource, *, encoding: str | None = None) -> KeyComparison:
    """Return what the keys `first` and `second` share, add and contradict."""
    return KeyComparison.from_keys(
        load_key(first, encoding=encoding), load_key(second, encoding=encoding)
    )


def lay_out_key(key: KeySource, *, encoding: str | None = None) -> KeyLayout:
    """Return `key` as an alphabet, a syllable grid, a nomenclature and nulls."""
    return build_layout(load_key(key, encoding=encoding))
