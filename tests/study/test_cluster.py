import socket
import sys
from types import SimpleNamespace

import pytest

from benchmarks.loopback import start_loopback_cluster
from decifra import DecifraError
from decifra.parallel import dask_pool
from decifra.study.runner import run_study


def read_rows(study):
    return [line.rpartition(",")[0] for line in study.csv.read_text("utf-8").splitlines()]


def test_cluster_that_loses_worker_matches_single_core_results(write_study, tmp_path):
    path = write_study(ciphers="10")
    expected = run_study(path, output=tmp_path / "local", jobs=1)
    with start_loopback_cluster(2) as (address, workers):

        def kill_first_worker(progress):
            if progress.stage == "attacks" and progress.done == 20:
                workers[0].kill()

        actual = run_study(
            path, output=tmp_path / "remote", scheduler=address, progress=kill_first_worker
        )
        assert [worker.poll() is None for worker in workers] == [False, True]
    assert read_rows(actual) == read_rows(expected)


def test_unusable_scheduler_is_reported_before_work(write_study, tmp_path, monkeypatch):
    def assert_refused(address, message):
        with pytest.raises(DecifraError, match=message):
            run_study(write_study(), output=tmp_path / "out", scheduler=address)
        assert not (tmp_path / "out").exists()

    with start_loopback_cluster(0) as (address, _):
        monkeypatch.setattr(dask_pool, "CONNECT_TIMEOUT_SECONDS", 2)
        assert_refused(address, "has no workers")
    monkeypatch.setattr(dask_pool, "CONNECT_TIMEOUT_SECONDS", 0.3)
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        assert_refused(
            f"127.0.0.1:{unlistening_socket.getsockname()[1]}", "no Dask scheduler answers"
        )
    assert_refused(" ", "address is empty")
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert_refused(address, r"decifra\[dask\]")


def test_cluster_without_workers_times_out(monkeypatch):
    empty_client = SimpleNamespace(nthreads=dict)
    dask_pool.DaskPool(empty_client).check_workers()
    assert dask_pool.DaskPool(empty_client).get_capacity() >= 1
    monkeypatch.setattr(dask_pool, "NO_WORKERS_TIMEOUT_SECONDS", -1)
    with pytest.raises(DecifraError, match="workers are gone"):
        dask_pool.DaskPool(empty_client).check_workers()
