"""What this machine allows: threads and memory."""

from __future__ import annotations

import os
import resource

from monge._base.checks import as_count

_MOST_THREADS = 1024


def thread_count(threads: int | None) -> int:
    """The cores available to the process, capped by OMP_NUM_THREADS, unless a count is given."""
    if threads is not None:
        return min(as_count(threads, "threads"), _MOST_THREADS)
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) > 0 else cores


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse at once what would otherwise end in swapping or a kill."""
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    allowed, _ = resource.getrlimit(resource.RLIMIT_AS)
    available = installed if allowed == resource.RLIM_INFINITY else min(installed, allowed)
    if n_bytes > available:
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB and this process can have "
            f"{available / 1e9:,.1f} GB; {remedy}"
        )
