"""Upload a folder again and again, killing each attempt one step later, until one survives."""

import itertools
import os
import signal
import sys
from functools import partial
from pathlib import Path

from sqlalchemy import Engine, event

from gemsdx_registry.tracking import workspace
from gemsdx_registry.versions import transfer


def survives(work, allowed):
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status == 0
    steps = itertools.count()

    @event.listens_for(Engine, "after_cursor_execute")
    def step(connection, cursor, statement, *rest):
        if not statement.lstrip().startswith(("SELECT", "PRAGMA")) and next(steps) == allowed:
            os.kill(os.getpid(), signal.SIGKILL)

    work()
    os._exit(0)


import mlflow.pyfunc  # noqa: E402
import mlflow.store.tracking.sqlalchemy_store  # noqa: E402, F401  (once, for all the forks)

# In the midst of the migrations that create the store.
assert not survives(workspace.client, 40)
workspace.client()
for allowed in itertools.count():
    if survives(partial(transfer.adopt, Path(sys.argv[1]), f"m{allowed}"), allowed):
        print(allowed)
        break
