import multiprocessing
import os
import pickle
import time
from concurrent.futures import process
from functools import partial
from itertools import count
from pathlib import Path

import pytest

import decifra
from decifra.models.registry import find_model
from decifra.parallel import process_pool
from decifra.parallel.process_pool import limit_process_count, open_process_pool
from decifra.parallel.serialization import serialize_value
from decifra.parallel.workers import Workers, open_workers

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("jobs", [1, 2])
def test_map_items_keeps_order(jobs):
    with open_workers(jobs) as workers:
        results = list(workers.map_items(partial(pow, 2), range(50), items_per_worker=3))
    assert results == [2**exponent for exponent in range(50)]


def test_map_items_reads_bounded_input_and_exit_terminates_busy_workers():
    numbers = count()
    sleep_seconds = (3600 * number for number in numbers)
    with open_process_pool(1) as pool:
        next(Workers(pool).map_items(time.sleep, sleep_seconds, items_per_worker=3))
        worker_processes = multiprocessing.active_children()
    assert next(numbers) <= 4
    assert worker_processes
    assert not any(worker.is_alive() for worker in worker_processes)


def test_dead_worker_raises_decifra_error():
    with pytest.raises(decifra.DecifraError, match="process died"), open_process_pool(1) as pool:
        list(Workers(pool).map_items(os._exit, [1]))


def test_process_count_is_limited_only_on_windows(monkeypatch):
    assert limit_process_count(128, "linux") == 128
    assert limit_process_count(8, "win32") == 8
    limit_for_windows = partial(limit_process_count, platform="win32")
    monkeypatch.setattr(process_pool, "limit_process_count", limit_for_windows)
    with open_process_pool(128) as pool:  # No process starts before the first item.
        assert pool.executor._max_workers == pool.get_capacity() == process._MAX_WINDOWS_WORKERS


def test_user_model_is_serialized_whole_and_shipped_model_by_name(tmp_path):
    path = tmp_path / "user.model"
    decifra.train([EXAMPLES / "letter-plain.txt"], language="en", output=path)
    model = find_model(name=path)
    payload, expected_words = serialize_value(model), model.count_words().words
    path.unlink()
    assert pickle.loads(payload).count_words().words == expected_words
    assert pickle.loads(payload) is pickle.loads(payload)
    shipped_payload = serialize_value(find_model("en", 1650))
    assert len(shipped_payload) < 2000
    assert pickle.loads(shipped_payload).weights == find_model("en", 1650).weights
