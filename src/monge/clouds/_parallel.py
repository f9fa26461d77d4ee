"""Work through many clouds, wherever joblib has been told to run it."""

from __future__ import annotations

import atexit
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from monge._base.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

# For other processes. joblib joins batches further while they take under a second or so.
_BATCH, _BATCHES_A_WORKER = 64, 8


def map_parallel(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    n_jobs: int | None,
    description: str,
) -> list[Result]:
    return list(stream_parallel(function, items, n_jobs=n_jobs, description=description))


def stream_parallel(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    n_jobs: int | None,
    description: str,
) -> Iterator[Result]:
    """The results in order, as they come. With several jobs, the work begins at once."""
    if n_jobs == 1:
        return map(function, track(items, description=description))
    # Solves release the GIL, so threads serve unless `joblib.parallel_config` says otherwise.
    backend, configured = get_active_backend(prefer="threads")
    if getattr(backend, "uses_threads", False):
        count = min(backend.effective_n_jobs(n_jobs or configured or 1), len(items))
        results = in_threads(function, items, count) if count > 1 else map(function, items)
    else:
        return_as = "generator" if backend.supports_return_generator else "list"
        batches = batches_for(items, effective_n_jobs(n_jobs))
        run = Parallel(n_jobs=n_jobs, return_as=return_as)
        results = chain.from_iterable(run(delayed(map_batch)([function], one) for one in batches))
    return track(results, description=description, total=len(items))


def in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], count: int
) -> Iterator[Result]:
    """Begins at once. Not through joblib, whose polling for results is slow for short jobs."""

    def attempt(item: Item) -> tuple[Any, BaseException | None]:
        try:
            return function(item), None
        except BaseException as error:  # the pool would hang on one that is no Exception
            return None, error

    def finish() -> None:
        """A thread that is still in the core when Python ends would abort the process."""
        pool.terminate()
        pool.join()

    def run() -> Iterator[Any]:
        with pool:
            outcomes = pool.imap(attempt, items)
            yield  # from here on, dropping the results stops the pool
            for result, error in outcomes:
                if error is not None:
                    raise error
                yield result
        atexit.unregister(finish)

    pool = ThreadPool(count)
    atexit.register(finish)
    next(results := run())
    return results


def batches_for(items: Sequence[Item], n_workers: int) -> list[list[Item]]:
    size = min(max(len(items) // (_BATCHES_A_WORKER * max(n_workers, 1)), 1), _BATCH)
    return [list(items[start : start + size]) for start in range(0, len(items), size)]


def map_batch(function: list[Callable[[Item], Result]], batch: list[Item]) -> list[Result]:
    """In plain lists, arguments travel with their task, which Dask can then repeat elsewhere."""
    return list(map(function[0], batch))
