import multiprocessing
import os
import signal
import threading
from contextlib import closing
from itertools import count, islice
from multiprocessing.connection import wait

import pytest

from polyloc.core import cpu_quota
from polyloc.core.concurrency import count_available_cores, map_in_processes, map_in_threads
from polyloc.errors import PolylocError


def test_map_in_threads_preserves_order_and_consumes_input_lazily():
    items = count()
    with closing(map_in_threads(str, items, threads=2)) as results:
        assert list(islice(results, 50)) == list(map(str, range(50)))
    assert next(items) <= 50 + 7


def test_map_in_threads_propagates_exception():
    with pytest.raises(ValueError, match="'x'"):
        list(map_in_threads(int, ["1", "x"], threads=None))


@pytest.fixture
def _single_thread(monkeypatch):
    """Hide the threads of the test runner, which prevent a fork."""
    monkeypatch.setattr(threading, "active_count", lambda: 1)


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.usefixtures("_single_thread")
class TestMapInProcesses:
    def test_runs_closure_in_other_processes_and_preserves_order(self):
        results = list(map_in_processes(lambda item: (item, os.getpid()), range(20), 2))
        assert [item for item, _ in results] == list(range(20))
        assert os.getpid() not in {pid for _, pid in results}

    def test_uses_threads_if_another_thread_runs(self, monkeypatch):
        monkeypatch.setattr(threading, "active_count", lambda: 2)
        assert set(map_in_processes(lambda _: os.getpid(), range(4), 2)) == {os.getpid()}

    def test_close_kills_busy_workers(self):
        previous_children = set(multiprocessing.active_children())
        with closing(map_in_processes(lambda item: item and signal.pause(), count(), 2)) as results:
            next(results)
            workers = set(multiprocessing.active_children()) - previous_children
        assert len(workers) == 2
        assert all(wait([worker.sentinel], timeout=30) for worker in workers)

    def test_killed_worker_raises_error_with_remedy(self):
        with pytest.raises(PolylocError, match="fewer threads"):
            list(map_in_processes(lambda _: os._exit(1), range(4), 2))


@pytest.mark.parametrize(
    ("membership", "files", "expected_count"),
    [
        (None, {}, 64),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/", {"cpu.max": "9900000 100000"}, 64),
        ("0::/pod/app", {"pod/cpu.max": "200000 100000", "pod/app/cpu.max": "max 100000"}, 2),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
        (
            "2:cpuset:/\n1:cpu,cpuacct:/docker/1f\n0::/",
            {"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "50000"},
            4,
        ),
    ],
)
def test_count_available_cores_follows_cpu_quota(
    tmp_path, monkeypatch, membership, files, expected_count
):
    for name, content in (files | {"membership": membership} if membership else {}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    monkeypatch.setattr(cpu_quota, "_MEMBERSHIP_FILE", tmp_path / "membership")
    monkeypatch.setattr(cpu_quota, "_MOUNT_POINT", tmp_path)
    assert count_available_cores() == expected_count
