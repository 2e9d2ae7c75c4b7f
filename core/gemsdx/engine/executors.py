"""Where tasks run. An executor maps a pure function over tasks and yields the results in order."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from threading import TIMEOUT_MAX, Lock
from typing import Any, Protocol, TypeVar

from threadpoolctl import ThreadpoolController

from gemsdx.engine.budget import check_memory, cores
from gemsdx.engine.plan import Plan
from gemsdx.errors import GemsError

C = TypeVar("C")
T = TypeVar("T")
R = TypeVar("R")


class Executor(Protocol):
    """`context`, such as a plan with its data, is the same for all tasks and is sent once."""

    def __call__(
        self, function: Callable[[C, T], R], context: C, tasks: Sequence[T]
    ) -> Generator[R, None, None]: ...


@cache
def _pools() -> Any:
    return ThreadpoolController()


_limits: list[Any] = []
_limits_lock = Lock()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread, which also makes its sums the same on any number of cores.

    The limit is the whole process's, so the last of several searches to finish lifts it.
    """
    with _limits_lock:
        _limits.append(_limits[0] if _limits else _pools().limit(limits=1))
    try:
        yield
    finally:
        with _limits_lock:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()


class Threads:
    """Threads of this process, by default one for each core, and no more than memory allows."""

    def __init__(self, count: int | None = None) -> None:
        if count is not None and count < 1:
            raise GemsError(f"The number of threads must be at least 1, not {count}.")
        self.count = count or cores()

    def __call__(
        self, function: Callable[[C, T], R], context: C, tasks: Sequence[T]
    ) -> Generator[R, None, None]:
        plan = getattr(context, "plan", context)
        count = check_memory(plan, self.count) if isinstance(plan, Plan) else self.count
        pool = ThreadPoolExecutor(count)
        futures = (pool.submit(function, context, task) for task in tasks)
        try:
            with single_threaded_blas():
                # Running only a little ahead bounds the results that wait in memory.
                running = deque(itertools.islice(futures, 12 * count))
                while running:
                    if not running[0].done():
                        # Each waking takes the GIL from a worker, so let short tasks pile up.
                        wait([running[len(running) // 2]], timeout=0.05)
                    running.extend(itertools.islice(futures, 1))
                    # Once polars has set its signal handler, Ctrl-C ends only a timed wait.
                    yield running.popleft().result(timeout=TIMEOUT_MAX)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
