"""Write the key file of `--save-key`."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from decifra.atomic_write import write_atomically
lazy from decifra.keys import Key, format_key

_FORMAT_BY_SUFFIX = {".csv": "csv", ".tsv": "tsv"}


def write_key_file(key: Key | Mapping[str, str | Iterable[str] | None], path: Path) -> None:
    """Write `key` to `path`, as a table if its suffix names one and otherwise as in DECODE.

    The caller has checked `path` with `check_output_paths`.
    """
    key_format = _FORMAT_BY_SUFFIX.get(path.suffix.lower(), "decode")
    encoding = "utf-8" if key_format == "decode" else "utf-8-sig"  # Excel needs the BOM.
    key = key if isinstance(key, Key) else Key.from_mapping(key)
    write_atomically(path, format_key(key, key_format).encode(encoding))
