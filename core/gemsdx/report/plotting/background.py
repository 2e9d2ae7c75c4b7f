"""Drawing in a second process, while the first converts the model to ONNX.

Importing matplotlib and drawing a report's plots take a fifth of a small run, and hold the GIL.
The two processes exchange pickles over the second's standard streams; none is ever stored.
"""

from __future__ import annotations

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from gemsdx.report.plotting.plot import Plot


@contextmanager
def drawing(plots: Mapping[str, Plot], images: Collection[str] = ()) -> Iterator[None]:
    """Within the block, each plot's `svg`, and the `png` of the `images`, come from elsewhere.

    If that process fails, a plot draws itself as usual.
    """
    if "matplotlib.figure" in sys.modules:
        # Half of the cost is paid, and the rest is hardly more than starting a process.
        yield
        return
    wanted = [(name, "svg") for name in plots] + [(name, "png") for name in images]
    order = pickle.dumps(({name: plot.to_dict() for name, plot in plots.items()}, wanted))
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(_ask, order)

        def picture(name: str, form: str) -> bytes | None:
            return pending.result().get((name, form))

        for name, plot in plots.items():
            plot.drawn_elsewhere = partial(picture, name)
        try:
            yield
        finally:
            for plot in plots.values():
                plot.drawn_elsewhere = None


def _ask(order: bytes) -> dict[tuple[str, str], bytes]:
    command = [sys.executable, "-P", "-m", __name__]
    # NumPy's idle BLAS threads would spin on the first process's core.
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    try:
        done = subprocess.run(
            command, input=order, capture_output=True, env=environment, check=True
        )
        return dict(pickle.loads(done.stdout))
    except (OSError, subprocess.CalledProcessError, pickle.UnpicklingError):
        return {}


if __name__ == "__main__":
    gc.disable()
    _stored, _wanted = pickle.load(sys.stdin.buffer)
    _plots = {name: Plot(**plot) for name, plot in _stored.items()}
    _pictures = {(name, form): _plots[name].for_screen(form) for name, form in _wanted}
    pickle.dump(_pictures, sys.stdout.buffer)
    gc.freeze()
