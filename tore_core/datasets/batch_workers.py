"""Runs a function over groups of files: in processes on this machine, or on a Dask cluster.

Each runner yields `(index, result)` as groups finish. The result is None if the process died under the group.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import suppress
from multiprocessing import connection
from typing import Any

from tore_core.errors import ToreError
from tore_core.threads import available_cores

Results = Generator[tuple[int, Any], None, None]

CONNECT_SECONDS = 10
_MOST_ON_WINDOWS = 61


def all_cores() -> int:
    cores = available_cores()
    return min(cores, _MOST_ON_WINDOWS) if sys.platform == "win32" else cores


def in_this_process(function: Callable[[Any], Any], groups: Sequence[Any]) -> Results:
    yield from enumerate(map(function, groups))


def in_processes(function: Callable[[Any], Any], groups: Sequence[Any], workers: int) -> Results:
    waiting = deque(range(len(groups)))
    while waiting:  # again after a worker dies, which takes the pool with it
        yield from _pool(function, groups, waiting, min(workers, len(waiting)))


def _pool(function: Callable[[Any], Any], groups: Sequence[Any], waiting: deque[int], workers: int) -> Results:
    # Forking saves each worker the imports, and is safe only on Linux and with no other thread running.
    context = multiprocessing.get_context(
        "fork" if sys.platform == "linux" and threading.active_count() == 1 else "spawn"
    )
    stopped, stop = context.Pipe(duplex=False)
    running: dict[Future, int] = {}
    with stopped, stop, ProcessPoolExecutor(workers, context, _start_worker, (stopped,)) as pool:
        try:
            while True:
                with suppress(BrokenExecutor):
                    while waiting and len(running) < 2 * workers:
                        future = pool.submit(function, groups[waiting[0]])
                        running[future] = waiting.popleft()
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    died = isinstance(future.exception(), BrokenExecutor)
                    yield running.pop(future), None if died else future.result()
        finally:
            stop.send(None)


def _start_worker(stopped: Any) -> None:
    """A worker ends at once when told to or when its parent does. The parent clears up after it."""
    gc.freeze()  # collections would copy the pages that it shares with its parent
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        connection.wait([stopped, parent.sentinel])
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def on_cluster(function: Callable[[Any], Any], groups: Sequence[Any], address: str) -> Results:
    """The scheduler itself gives a dead worker's groups to another."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise ToreError('A cluster needs Dask: add it with pip install "tore-studio[dask]".') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise ToreError(f"No Dask scheduler answers at {address}: check the address, as in tcp://HOST:8786.") from None
    with client:
        futures = {future: index for index, future in enumerate(client.map(function, groups, pure=False))}
        for future in as_completed(futures, loop=client.loop):
            try:
                result = future.result()
            except KilledWorker:
                result = None
            except ToreError:
                raise
            except Exception as error:
                raise ToreError(
                    f"The cluster failed ({type(error).__name__}): check that its scheduler is running and that its "
                    "workers have this version of tore-studio, then run this again to go on."
                ) from error
            yield futures[future], result
