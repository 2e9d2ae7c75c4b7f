"""The same tasks, on the workers of a Dask scheduler."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext
from typing import Any, Self

from gemsdx.catalog.discovery import catalog
from gemsdx.engine.executors import Executor, Threads, single_threaded_blas
from gemsdx.engine.plan import Plan
from gemsdx.errors import GemsError, listed


class Cluster:
    """An executor for a scheduler's address, a Dask cluster or a Dask client.

    Parameters
    ----------
    scheduler : str, distributed.Cluster or distributed.Client
    wait : float
        Seconds to wait for the first worker.

    Examples
    --------
    >>> import distributed
    >>> import gemsdx
    >>> from gemsdx.simulate import cohort
    >>> options = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    >>> with distributed.LocalCluster(**options) as local, gemsdx.Cluster(local) as cluster:
    ...     study = gemsdx.Study(design={"outer": 3})
    ...     len(gemsdx.search(cohort(30, 50, 2), study, executor=cluster).folds)
    3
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

        plan = getattr(context, "plan", context)
        wanted = _Opaque(plan.origins if isinstance(plan, Plan) else {})
        shared = self._send(context)
        futures = [
            self.client.submit(
                _run, function, shared, wanted, _Opaque(task), pure=False, priority=-place
            )
            for place, task in enumerate(tasks)
        ][::-1]
        try:
            # Only now: an adaptive cluster starts no worker until there is work.
            self._wait_for_a_worker()
            if isinstance(plan, Plan):
                self.check(plan)
            while futures:
                yield futures.pop().result()
        except (CancelledError, KilledWorker) as error:
            reason = str(error).partition("\n")[0]
            raise GemsError(
                f"The Dask cluster stopped ({type(error).__name__}: {reason}). "
                "Check the scheduler and its workers' memory, then repeat the run to resume it."
            ) from None
        except Exception:
            # A worker that joined later may be the cause.
            if isinstance(plan, Plan):
                self.check(plan)
            raise
        finally:
            self.client.cancel(futures)

    def _wait_for_a_worker(self) -> None:
        try:
            self.client.wait_for_workers(1, timeout=self._wait)
        except TimeoutError:
            raise GemsError("The scheduler has no worker. Start one with `dask worker`.") from None

    def _send(self, context: Any) -> Any:
        """As a task, not scattered, so that the scheduler can replace it if every holder dies."""
        import cloudpickle
        import dask

        if self._sent[0] is not context or self._sent[1] is None:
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


def _run(
    function: Callable[[Any, Any], Any], context: _Opaque, origins: _Opaque, task: _Opaque
) -> Any:
    installed = {"/".join(key): origin for key, origin in catalog().origins.items()}
    if lacking := [name for name, origin in origins.value.items() if installed.get(name) != origin]:
        raise GemsError(f"A worker has another version of {listed(lacking)}. Install the same one.")
    with single_threaded_blas():
        return function(context.value, task.value)
