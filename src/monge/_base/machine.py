"""What this machine allows: threads and memory."""

from __future__ import annotations

import os

from monge._base.checks import as_count

_MOST_THREADS = 1024
_BYTES_ANY_MACHINE_HAS = 1e8  # so that small problems do not pay for asking


def thread_count(threads: int | None) -> int:
    """The cores available to the process, capped by OMP_NUM_THREADS, unless a count is given."""
    if threads is not None:
        return min(as_count(threads, "threads"), _MOST_THREADS)
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) > 0 else cores


def memory_limit() -> int:
    """The bytes that are installed, or fewer where `ulimit -v` holds the process to them."""
    import psutil  # not at the top, to keep `import monge` light

    installed: int = psutil.virtual_memory().total
    if not hasattr(psutil, "RLIMIT_AS"):
        return installed
    allowed, _ = psutil.Process().rlimit(psutil.RLIMIT_AS)
    return installed if allowed == psutil.RLIM_INFINITY else min(installed, allowed)


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse at once what would otherwise end in swapping or a kill."""
    if n_bytes > _BYTES_ANY_MACHINE_HAS and n_bytes > (available := memory_limit()):
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB and this process can have "
            f"{available / 1e9:,.1f} GB; {remedy}"
        )
