"""Derived data that is slow to build and safe to delete: search tables and compiled kernels.

An entry has a `name`, which is its path in the cache directory, and a `cache_key`, which
identifies everything that it was built from. An entry with another key is rebuilt.

The total size is limited by evicting the least recently used entries. A file's modification time
is its last use. Processes need no lock: a file is only ever replaced or unlinked whole, so a
memory map of it stays valid, and a missing entry is built again.
"""

import contextlib
import functools
import mmap
import os
import re
import stat
import struct
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
lazy from platformdirs import user_cache_path

from decifra.atomic_write import write_atomically
from decifra.errors import DecifraError
lazy from decifra.build_progress import report_build

DEFAULT_LIMIT_MEGABYTES = 2000

_HEADER = struct.Struct("<II56x")  # checksums of the key and the data; 64 bytes keep alignment
_LIMIT_VARIABLE = "DECIFRA_CACHE_LIMIT_MB"
_ENTRY_DIRECTORIES = ("kernels", "study", "tables")  # the first parts of all entry names
_SOURCE_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(rb"\nfrom (decifra[\w.]*) import (\([^)]*|.*)")


def get_cache_directory() -> Path:
    """Return `DECIFRA_CACHE` if it is set, or else the user's cache directory."""
    return Path(os.environ.get("DECIFRA_CACHE") or user_cache_path("decifra", appauthor=False))


def get_size_limit() -> int:
    """Return the cache's maximum size in bytes, from `DECIFRA_CACHE_LIMIT_MB` if it is set."""
    value = os.environ.get(_LIMIT_VARIABLE, "").strip() or str(DEFAULT_LIMIT_MEGABYTES)
    if not re.fullmatch(r"[0-9]{1,12}", value):
        raise DecifraError(
            f"{_LIMIT_VARIABLE} must be a whole number of megabytes, such as 500, got {value!r}"
        )
    return int(value) * 1_000_000


def load_entry(name: str, cache_key: str) -> memoryview | None:
    """Return the entry memory-mapped, or None if it is missing, damaged or has another key."""
    path = get_cache_directory() / name
    try:
        content = memoryview(_map_file(path))
    except OSError, ValueError:
        return None
    data = content[_HEADER.size :]
    if content[: _HEADER.size] != _pack_header(cache_key, data):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return data


def save_entry(name: str, cache_key: str, data: bytes | memoryview) -> None:
    """Store `data`. A failure is ignored, since an unwritable cache only costs time."""
    path, size_limit = get_cache_directory() / name, get_size_limit()
    with contextlib.suppress(OSError, DecifraError):
        if _HEADER.size + len(data) <= size_limit:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, _pack_header(cache_key, data) + data)
    _evict_entries(size_limit)


def load_or_build_array(
    name: str, cache_key: str, build: Callable[[], NDArray[np.generic]]
) -> NDArray[np.uint8]:
    """Return the bytes of the array that `build` returns, read-only whether cached or new."""
    data = load_entry(name, cache_key)
    if data is None:
        with report_build("building language tables"):
            data = build().reshape(-1).view(np.uint8).data.toreadonly()
        save_entry(name, cache_key, data)
        data = load_entry(name, cache_key) or data
    return np.frombuffer(data, np.uint8)


@functools.cache
def compute_source_key(*source_files: str | Path) -> str:
    """Return a cache key for `source_files` and all of decifra that they import, transitively.

    Pass `__file__` of the module that builds the entry, and any data files that it reads. Lazy
    imports are not followed, so the code that builds an entry must be imported eagerly.
    """
    checksums: dict[Path, int] = {}
    pending = [Path(source_file) for source_file in source_files]
    while pending:
        if (path := pending.pop()) not in checksums:
            checksums[path], imported_paths = _scan_source(path)
            pending += imported_paths
    return repr(sorted(checksums.values()))


@functools.cache
def _scan_source(path: Path) -> tuple[int, list[Path]]:
    """Return the checksum of the file, and the paths of the decifra modules that it imports."""
    source = path.read_bytes()
    return zlib.crc32(source), [_locate_name(*item) for item in _list_imports(source)]


def _list_imports(source: bytes) -> list[tuple[str, str]]:
    """Return the module and the name of each eager import from decifra in `source`."""
    return [
        (module.decode(), name)
        for module, names in _IMPORT.findall(source)
        for name in re.findall(r"(?<!as )\b(?!as\b)\w+", names.decode())
    ]


@functools.cache
def _locate_name(module: str, name: str) -> Path:
    """Return the file that provides `name` in `module`.

    A package's re-export leads to the defining module, so the rest of the package is not covered.
    """
    base = _SOURCE_ROOT.joinpath(*module.split("."))
    if not base.is_dir():
        return base.with_suffix(".py")
    for path in (base / f"{name}.py", base / name / "__init__.py"):
        if path.exists() and name.islower():  # `Key` must not find key.py on macOS.
            return path
    init_path = base / "__init__.py"
    for source_module, imported_name in _list_imports(init_path.read_bytes()):
        if imported_name == name:
            return _locate_name(source_module, name)
    return init_path


def _evict_entries(size_limit: int) -> None:
    """Delete the least recently used entries until the others total at most `size_limit` bytes."""
    files = _list_files()
    total_size = sum(size for _, size, _ in files)
    for _, size, path in sorted(files):
        if total_size <= size_limit:
            break
        try:
            if _is_cache_file(path):
                path.unlink()
        except FileNotFoundError:
            pass  # Another process has evicted it.
        except OSError:
            continue  # Windows cannot delete a mapped file, so the next one goes instead.
        total_size -= size


def _list_files() -> list[tuple[int, int, Path]]:
    """Return the time of last use, the size and the path of each file in the entry directories."""
    files = []
    for directory_name in _ENTRY_DIRECTORIES:
        for path in (get_cache_directory() / directory_name).glob("*"):
            with contextlib.suppress(OSError):
                if stat.S_ISREG((status := path.lstat()).st_mode):
                    files.append((status.st_mtime_ns, status.st_size, path))
    return files


def _is_cache_file(path: Path) -> bool:
    """Return whether `path` is an entry of any release, or the remains of an interrupted write.

    `DECIFRA_CACHE` may name a directory that also holds the user's files, which must be kept.
    """
    if path.match(".decifra-*.tmp"):
        return True
    if path.stat().st_size <= _HEADER.size:
        return False
    with _map_file(path) as content, memoryview(content) as view:
        checksums = _HEADER.unpack_from(view)
        has_header = content[: _HEADER.size] == _HEADER.pack(*checksums)
        return has_header and checksums[1] == zlib.crc32(view[_HEADER.size :])


def _map_file(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _pack_header(cache_key: str, data: bytes | memoryview) -> bytes:
    return _HEADER.pack(zlib.crc32(cache_key.encode()), zlib.crc32(data))
