"""The same tasks, on the workers of a Dask scheduler."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext
from typing import Any, Self

from gemsdx.engine.executors import Executor, Threads, single_threaded_blas
from gemsdx.engine.plan import Plan
from gemsdx.errors import GemsError, listed


class Cluster:
    """An executor for a scheduler's address, a Dask cluster or a Dask client.

    It waits up to `wait` seconds for the first worker.
    """

    def __init__(self, scheduler: Any, wait: float = 600) -> None:
        try:
            import distributed
        except ImportError:
            raise GemsError(
                "A scheduler needs Dask. Install gemsdx with its [dask] extra."
            ) from None
        self._own = not isinstance(scheduler, distributed.Client)
        try:
            self.client = (
                distributed.Client(scheduler, timeout=5, set_as_default=False)  # type: ignore[no-untyped-call,unused-ignore]
                if self._own
                else scheduler
            )
        except (OSError, ValueError) as error:
            raise GemsError(
                f"Cannot reach a Dask scheduler at {scheduler}: {error}. Start one with "
                "`dask scheduler`, and give the address that it prints."
            ) from None
        self._wait, self._closed = wait, False
        self._sent: tuple[Any, Any] = (None, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Drop the workers' copies of the data, and the connection if it is ours."""
        self._sent, self._closed = (None, None), True
        if self._own:
            self.client.close()

    def check(self, plan: Plan) -> None:
        """Name every worker that lacks one of the plan's plugins, or has another version of it."""
        try:
            self.client.wait_for_workers(1, timeout=self._wait)
        except TimeoutError:
            raise GemsError("The scheduler has no worker. Start one with `dask worker`.") from None

        # Defined here so that it is sent by value, and can answer on a worker without gemsdx.
        def installed() -> dict[str, str]:
            try:
                from gemsdx.catalog.discovery import catalog
            except ImportError:
                return {}
            return {"/".join(key): origin.version for key, origin in catalog().origins.items()}

        problems = []
        for worker, found in sorted(self.client.run(installed).items()):
            lacking = [
                f"{name} ({origin.package} {origin.version})"
                for name, origin in plan.origins.items()
                if found.get(name) != origin.version
            ]
            if lacking:
                problems.append(f"Worker {worker} lacks {listed(lacking)}.")
        if problems:
            raise GemsError(f"{' '.join(problems)} Install the same versions on every worker.")

    def __call__(
        self, function: Callable[[Any, Any], Any], context: Any, tasks: Sequence[Any]
    ) -> Generator[Any, None, None]:
        if self._closed:
            # A result asks for its assessment on first use, perhaps after the cluster has gone.
            yield from Threads()(function, context, tasks)
            return
        from distributed import KilledWorker

        shared = self._send(context)
        futures = [
            self.client.submit(_run, function, shared, _Opaque(task), pure=False, priority=-place)
            for place, task in enumerate(tasks)
        ][::-1]
        try:
            while futures:
                yield futures.pop().result()
        except (CancelledError, KilledWorker) as error:
            raise GemsError(
                f"The Dask cluster stopped ({type(error).__name__}: {str(error).splitlines()[0]}). "
                "Check the scheduler and its workers' memory, then repeat the run to resume it."
            ) from None
        finally:
            self.client.cancel(futures)

    def _send(self, context: Any) -> Any:
        """As a task, not scattered, so that the scheduler can replace it if every holder dies."""
        import cloudpickle
        import dask

        if self._sent[0] is not context or self._sent[1] is None:
            if isinstance(plan := getattr(context, "plan", context), Plan):
                self.check(plan)
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
                packed = cloudpickle.dumps(_Opaque(context))
                self._sent = context, self.client.submit(pickle.loads, packed, pure=False)
        return self._sent[1]


@contextmanager
def chosen_executor(scheduler: str | None, threads: int | None = None) -> Iterator[Executor]:
    """The scheduler's workers if one is named, and else this process's threads."""
    with Cluster(scheduler) if scheduler else nullcontext(Threads(threads)) as executor:
        yield executor


class _Opaque:
    """Keeps Dask from reading a tuple as a task, or weighing data so much that it never moves."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _run(function: Callable[[Any, Any], Any], context: _Opaque, task: _Opaque) -> Any:
    with single_threaded_blas():
        return function(context.value, task.value)
