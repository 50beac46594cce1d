import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from decifra import cache
from decifra.build_progress import listen_for_builds
from decifra.cli.build_status import show_build_status
from decifra.errors import DecifraError
from decifra.kernels import jit


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("DECIFRA_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def build_table():
    return np.arange(200, dtype=np.uint8)


def test_entry_is_built_once_for_each_key():
    cache.load_or_build_array("table", "one", build_table)
    assert np.array_equal(cache.load_or_build_array("table", "one", pytest.fail), build_table())
    assert cache.load_entry("table", "two") is None


@pytest.mark.parametrize("corrupt", [lambda data: b"", lambda data: data[:-1], bytes.swapcase])
def test_corrupt_entry_is_rebuilt(cache_directory, corrupt):
    cache.load_or_build_array("table", "one", build_table)
    (cache_directory / "table").write_bytes(corrupt((cache_directory / "table").read_bytes()))
    assert np.array_equal(cache.load_or_build_array("table", "one", build_table), build_table())


def test_unwritable_cache_is_ignored(cache_directory):
    cache_directory.write_text("a file, where the directory should be")
    assert np.array_equal(cache.load_or_build_array("table", "one", build_table), build_table())


def double_number(number):
    return 2 * number


def test_kernels_load_from_the_cache_and_recover_from_corruption(cache_directory):
    assert jit.kernel(double_number)(2) == 4
    loaded = jit.kernel(double_number)
    assert loaded(3) == 6
    assert loaded.stats.cache_hits
    (entry,) = (cache_directory / "kernels").iterdir()
    data = entry.read_bytes()
    entry.unlink()
    entry.write_bytes(data[:500] + bytes(100) + data[600:])
    assert jit.kernel(double_number)(4) == 8


ENTRY_DATA = bytes(range(250)) * 1200  # 300 kB, so that three entries fit in 1 MB


@pytest.fixture
def small_cache(cache_directory, monkeypatch):
    """Return a cache of 1 MB with three entries, the least recently used first."""
    monkeypatch.setenv("DECIFRA_CACHE_LIMIT_MB", "1")
    for index, name in enumerate(["kernels/a", "tables/b", "study/c"]):
        cache.save_entry(name, "key", ENTRY_DATA)
        os.utime(cache_directory / name, (100 + index, 100 + index))
    return cache_directory


def list_names(directory):
    return sorted(path.name for path in directory.glob("*/*"))


def test_saving_evicts_the_least_recently_used_entry(small_cache):
    cache.save_entry("tables/d", "key", ENTRY_DATA)
    assert list_names(small_cache) == ["b", "c", "d"]
    cache.load_entry("tables/b", "key")
    cache.save_entry("tables/e", "key", ENTRY_DATA)
    assert list_names(small_cache) == ["b", "d", "e"]


def test_mapped_entry_stays_readable_after_eviction(small_cache):
    mapped_data = cache.load_entry("tables/b", "key")
    cache.save_entry("tables/d", "key", ENTRY_DATA * 3)
    assert mapped_data == ENTRY_DATA


def test_eviction_skips_a_file_that_cannot_be_deleted(small_cache, monkeypatch):
    unlink = Path.unlink

    def unlink_unless_mapped(path):
        if path.name == "a":
            raise PermissionError
        unlink(path)

    monkeypatch.setattr(Path, "unlink", unlink_unless_mapped)
    cache.save_entry("tables/d", "key", ENTRY_DATA)
    assert list_names(small_cache) == ["a", "c", "d"]


def test_eviction_keeps_the_users_files_and_deletes_interrupted_writes(small_cache):
    contents = {
        "empty": b"",
        "key.csv": b"1,a\n" * 99,
        "zeros": bytes(999),
        ".decifra-1.tmp": b"x",
    }
    for name, content in contents.items():
        (small_cache / "tables" / name).write_bytes(content)
        os.utime(small_cache / "tables" / name, (1, 1))
    cache.save_entry("tables/d", "key", ENTRY_DATA)
    assert list_names(small_cache) == ["b", "c", "d", "empty", "key.csv", "zeros"]


def test_entry_over_the_limit_is_returned_but_not_stored(small_cache):
    table = cache.load_or_build_array("tables/d", "key", lambda: np.ones(1_000_001, np.uint8))
    assert table.sum() == 1_000_001
    assert list_names(small_cache) == ["a", "b", "c"]


def test_concurrent_use_returns_whole_entries_and_keeps_the_limit(small_cache):
    def load_table(index):
        value = index % 7
        table = cache.load_or_build_array(
            f"tables/{value}", "key", lambda: np.full(300_000, value, np.uint8)
        )
        return table.size == 300_000 and (table == value).all()

    with ThreadPoolExecutor(4) as executor:
        assert all(executor.map(load_table, range(40)))
    cache.save_entry("tables/last", "key", b"data")
    assert sum(path.stat().st_size for path in small_cache.glob("*/*")) <= 1_000_000


@pytest.mark.parametrize("value", ["2 GB", "-1", "1.5"])
def test_invalid_limit_is_reported(value, monkeypatch):
    monkeypatch.setenv("DECIFRA_CACHE_LIMIT_MB", value)
    with pytest.raises(DecifraError, match=f"DECIFRA_CACHE_LIMIT_MB .* got '{value}'"):
        cache.load_or_build_array("tables/a", "key", build_table)


def test_only_cache_misses_are_reported_as_builds():
    statuses = []
    with listen_for_builds(statuses.append):
        for _ in range(2):
            cache.load_or_build_array("tables/a", "key", build_table)
            jit.kernel(double_number)(2)
    activities = [status and status.partition(",")[0] for status in statuses]
    assert activities == ["building language tables", None, "compiling", None]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_build_status_is_shown_and_erased_only_on_a_terminal(is_terminal, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    with show_build_status():
        cache.load_or_build_array("tables/a", "key", build_table)
    output = capsys.readouterr().err
    if is_terminal:
        line, erasure = filter(None, output.split("\r"))
        assert line.startswith("decifra: building language tables, needed only once")
        assert erasure == " " * len(line)
    else:
        assert output == ""
