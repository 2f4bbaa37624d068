"""Parallel maps. Threads suit NumPy, ONNX Runtime and aligners, which release the GIL."""

import math
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from typing import Any

from polyloc.core.cpu_quota import read_cpu_quota
from polyloc.errors import PolylocError

_BUFFERED_TASKS_PER_THREAD = 3

# Set only in a worker process.
_worker_function: Callable[[Any], Any]


def count_available_cores() -> int:
    """Return the number of cores that this process's CPU affinity and CPU quota allow."""
    core_count = os.process_cpu_count() or 1
    return min(core_count, math.ceil(read_cpu_quota() or core_count))


def map_in_threads[T, R](
    function: Callable[[T], R], items: Iterable[T], threads: int | None
) -> Iterator[R]:
    """Apply `function` to `items` in a thread pool, and yield the results in input order.

    `threads=None` uses every available core. `items` is consumed lazily, so memory use is bounded.
    Pending tasks are cancelled when the iterator is closed or raises.
    """
    threads = threads or count_available_cores()
    executor = ThreadPoolExecutor(threads)
    try:
        yield from executor.map(function, items, buffersize=_BUFFERED_TASKS_PER_THREAD * threads)
    finally:
        executor.shutdown(cancel_futures=True)


def map_in_processes[T, R](
    function: Callable[[T], R], items: Iterable[T], process_count: int
) -> Iterator[R]:
    """Like `map_in_threads`, in forked processes. Uses threads where forking is unsafe.

    The workers inherit `function` and share its memory, so only items and results are pickled.
    """
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    # Another thread could hold a lock at the fork, and a daemon process may not have children.
    can_fork = threading.active_count() == 1 and not multiprocessing.current_process().daemon
    if process_count == 1 or sys.platform != "linux" or not can_fork:
        yield from map_in_threads(function, items, process_count)
        return
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(process_count, context, _initialize_worker, (function,)) as executor:
        try:
            buffer_size = _BUFFERED_TASKS_PER_THREAD * process_count
            yield from executor.map(_call_worker_function, items, buffersize=buffer_size)
        except BrokenExecutor as error:
            raise PolylocError(
                f"One of {process_count} worker processes was killed, possibly for lack of "
                "memory. Run again with fewer threads."
            ) from error
        except BaseException:
            executor.kill_workers()
            raise


def _initialize_worker(function: Callable[[Any], Any]) -> None:
    global _worker_function
    _worker_function = function
    # The parent handles Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call_worker_function(item: Any) -> Any:
    return _worker_function(item)
