"""Where the work on each cloud runs: in threads, in processes or on a Dask cluster."""

from __future__ import annotations

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from joblib import parallel_config

from monge._base.extras import require
from monge._base.machine import thread_count
from monge._base.progress import track
from monge.clouds._parallel import batches_for, map_batch, stream_parallel
from monge.study._settings import check_range

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below this, starting processes takes longer than threads lose to each other.
_FEWEST_FOR_PROCESSES = 500
_BATCHES_AHEAD = 8
_SECONDS_TO_CONNECT = 15


@dataclass(frozen=True, kw_only=True)
class Computing:
    """Where the work is done, and whether that of an earlier run is done again."""

    jobs: int | None = None
    scheduler: str | None = None
    refit: bool = False

    def __post_init__(self) -> None:
        check_range(self, "jobs", 1, 1_024)


@dataclass(frozen=True)
class Workers:
    n_jobs: int
    client: Any = None

    def at_most(self, n_jobs: int) -> Workers:
        return replace(self, n_jobs=min(self.n_jobs, n_jobs))

    def shares_memory(self, count: int) -> bool:
        """Whether so many items are worked on in this process."""
        return self.client is None and count < _FEWEST_FOR_PROCESSES

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], description: str
    ) -> Iterator[Result]:
        """The results in order, as they come."""
        if not items:
            return iter(())
        if self.client is not None:
            return track(self._remote(function, items), description=description, total=len(items))
        with parallel_config("threading" if self.shares_memory(len(items)) else "loky"):
            return stream_parallel(function, items, n_jobs=self.n_jobs, description=description)

    def _remote(
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        """Not through joblib, which would do the work here whenever one worker is left."""
        with _watching(self.client):
            threads = max(sum(self.client.nthreads().values()), 1)
            waiting: deque[Any] = deque()
            for batch in batches_for(items, threads):
                task = partial(map_batch, [function], batch)
                waiting.append(self.client.submit(task, pure=False))
                if len(waiting) > _BATCHES_AHEAD * threads:
                    yield from waiting.popleft().result()
            while waiting:
                yield from waiting.popleft().result()


@contextmanager
def workers_for(settings: Computing) -> Iterator[Workers]:
    if settings.scheduler is None:
        yield Workers(thread_count(settings.jobs))
        return
    require("dask")
    from distributed import Client

    try:
        client = Client(settings.scheduler, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise ValueError(f"`scheduler` {settings.scheduler!r} cannot be reached: {error}") from None
    with _without_logs("distributed.client", "distributed.batched"), client:
        if not client.nthreads():
            raise ValueError(f"`scheduler` {settings.scheduler!r} has no workers yet")
        yield Workers(thread_count(settings.jobs), client)


@contextmanager
def _watching(client: Any) -> Iterator[None]:
    """Turn the many ways in which a lost cluster shows itself into one error."""
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    advice = "a new run into the same folder resumes"
    try:
        yield
    except KilledWorker:
        cause = "its workers keep dying, perhaps for lack of memory"
        raise ConnectionAbortedError(f"the Dask cluster failed: {cause}; {advice}") from None
    except (Exception, asyncio.CancelledError) as error:
        is_lost = isinstance(error, CancelledError | asyncio.CancelledError | CommClosedError)
        if is_lost or client.status != "running":
            raise ConnectionAbortedError(
                f"the Dask cluster closed during the run; {advice}"
            ) from None
        raise


@contextmanager
def _without_logs(*names: str) -> Iterator[None]:
    """Dask's client logs a traceback for each attempt to reach a cluster that is gone."""
    levels = {logger: logger.level for logger in map(logging.getLogger, names)}
    for logger in levels:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
