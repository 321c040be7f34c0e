"""One pool for `nogil` kernels. Numba's own `parallel=True` aborts when two threads call it at once."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

Result = TypeVar("Result")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


CORES = min(8, available_cores())  # past eight threads the kernels wait on memory


def _start_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(max(1, CORES - 1), thread_name_prefix="tore-kernel")


_pool: ThreadPoolExecutor
_start_pool()
if hasattr(os, "register_at_fork"):  # a forked child, such as a DataLoader worker, inherits no threads
    os.register_at_fork(after_in_child=_start_pool)


def split(work: Callable[[int, int], Result], count: int, parts: int = CORES) -> list[Result]:
    """Run `work(first, last)` over `range(count)` cut into up to `parts` runs, and return the results in order."""
    parts = max(1, min(parts, count, CORES))
    if parts == 1:
        return [work(0, count)]
    runs = list(pairwise(count * part // parts for part in range(parts + 1)))
    futures = [_pool.submit(work, *run) for run in runs[1:]]
    results = [work(*runs[0])]
    # What the pool has not begun is done here, so a busy pool never makes the caller wait.
    results += [
        work(*run) if future.cancel() else future.result() for run, future in zip(runs[1:], futures, strict=True)
    ]
    return results


def begin(work: Callable[[int], Result], count: int) -> Callable[[], list[Result]]:
    """Set the pool going on `work(index)` for `range(count)`. What it returns joins in, and gives the results."""
    waiting, results = iter(range(count)), {}

    def take_turns() -> None:
        for index in waiting:
            results[index] = work(index)

    def finish() -> list[Result]:
        take_turns()
        for future in futures:
            if not future.cancel():
                future.result()
        return [results[index] for index in range(count)]

    futures = [_pool.submit(take_turns) for _ in range(min(CORES - 1, count))]
    return finish
