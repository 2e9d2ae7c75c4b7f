"""What a plan will cost, worked out before it starts."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gemsdx.catalog.steps import ClassifierStep
from gemsdx.contracts.bases import AffineNormalizer, Classifier, Normalizer
from gemsdx.engine.plan import Plan
from gemsdx.errors import GemsError

# A Gram matrix, the one it extends, a kernel, and the solver's own copy.
_KERNELS = 4
# Any machine that imports NumPy has this much to spare.
_TRIVIAL = 2**28
_GROUPS, _MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, which version 2 of control groups leaves unnamed.
_MEMORY_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def cores() -> int:
    """The processors that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory_needed(plan: Plan, threads: int) -> int:
    """Bytes at the peak of a search, beyond the table that is already in memory."""
    n, p = plan.data.X.shape
    links = [link.estimator for chain in plan.normalizers for link in chain.links]
    copying = [
        e for e in links if isinstance(e, Normalizer) and not isinstance(e, AffineNormalizer)
    ]
    once = sum(e.per_sample for e in copying)
    each = (
        (not plan.complete)
        + 2 * bool(plan.clinical)
        + (len(copying) > once)
        + 2 * any(map(_refits, plan.classifiers))
    )
    # The outer scores are kept. Inner scores wait until the other fold that shares them is reached.
    design = plan.layout.design
    shared = design.inner + 1 == len(plan.layout.choosing[0])
    kept = design.repeats + 4 + (design.inner // 2 if shared else 0)
    scores = plan.size * n * plan.target.width * kept
    return int(8 * (once * n * p + scores + threads * (each * n * p + _KERNELS * n * n)))


def available_memory() -> int:
    """Bytes that can be taken without swapping, or passing a container's or a batch job's limit."""
    import psutil

    return min([int(psutil.virtual_memory().available), *_room_in_control_groups()])


def _room_in_control_groups() -> Iterator[int]:
    """Linux limits a group and each group above it. Cached files do not count as used."""
    for line in _GROUPS.read_text().splitlines() if _GROUPS.exists() else []:
        _, controller, group = line.split(":", 2)
        if controller not in _MEMORY_FILES:
            continue
        limit, used, cached = _MEMORY_FILES[controller]
        own = Path(group.lstrip("/"))
        for folder in (_MOUNT / controller / each for each in (own, *own.parents)):
            # A container sees only its own part of the tree, and "max" is no limit.
            with suppress(OSError, ValueError):
                stated = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                room = int((folder / limit).read_text()) - int((folder / used).read_text())
                yield room + int(stated.get(cached, 0))


def check_memory(plan: Plan, threads: int | None = None) -> int:
    """The threads to use: as many as asked for, by default one a core, that fit in memory.

    A study that does not fit even on one thread is refused.
    """
    wanted = threads or cores()
    if memory_needed(plan, wanted) < _TRIVIAL:
        return wanted
    available = available_memory()
    for count in range(wanted, 0, -1):
        if memory_needed(plan, count) <= available:
            return count
    raise GemsError(
        f"This study needs about {memory_needed(plan, 1) / 1e9:,.1f} GB of memory, and "
        f"{available / 1e9:,.1f} GB is free. Try fewer than its {plan.size:,} configurations, "
        "fewer repeats or fewer samples, or use a larger machine."
    )


def estimated_seconds(plan: Plan, threads: int | None = None) -> float:
    """The search's time on a current processor, good to a factor of a few."""
    (n, p), k = plan.data.X.shape, plan.target.width
    sizes = [point.get("genes", p) for step in plan.selectors for point in step.points]
    sizes = [size if isinstance(size, int) else p for size in sizes]
    seconds = 1e-9 * n * p * len(plan.selectors) + 1.5e-11 * n * n * sum(sizes)
    for step in (part for each in plan.classifiers for part in each.parts()):
        if isinstance(step, ClassifierStep) and _refits(step):
            seconds += len(step) * (3e-3 * len(sizes) + 3e-8 * n * sum(sizes))
        else:
            seconds += len(sizes) * (5e-5 + 1e-9 * n * n * k * len(step))
    normalizers = sum(map(len, plan.normalizers))
    return float(seconds * normalizers * plan.training_sets / (threads or cores()))


def _refits(step: ClassifierStep) -> bool:
    """Whether it is fitted on a copy of the values once for each configuration."""
    return type(step.estimator).sweep is Classifier.sweep
