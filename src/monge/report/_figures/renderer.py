"""Other processes that draw and render figures, since Matplotlib keeps to one core.

They are plain children, because a pool's worker would import the caller's script again and print
its own traceback on Ctrl-C. They open no file, and whatever they fail to do the caller does.
"""

from __future__ import annotations

import os
import pickle
import socket
import sys
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from queue import SimpleQueue
from subprocess import DEVNULL, PIPE, Popen
from typing import IO, Any, cast

from monge._base.machine import thread_count
from monge.report._figures.drawing.style import Drawing, draw_blank

Contents = dict[str, bytes]
# A copy of the first process has nothing left to load. Elsewhere forking is unsafe, or missing.
_MAY_FORK = sys.platform == "linux"


class Renderer:
    """Two processes, since the figures take over twice as long as all the other files.

    `twin` leads to the copy that the first makes of itself.
    """

    def __init__(self, first: Popen[bytes], twin: socket.socket | None) -> None:
        self._processes, self._twin, self._couriers = [first], twin, ThreadPoolExecutor(2)
        self._idle: SimpleQueue[tuple[Any, Any]] = SimpleQueue()
        self._idle.put((first.stdin, first.stdout))
        self._line = twin and twin.makefile("rwb")
        if self._line:
            self._idle.put((self._line, self._line))
        else:
            self._couriers.submit(self._start_second)

    def submit(self, draw: Drawing) -> Future[Contents | None]:
        """The contents of its files by suffix, or None if its process has failed."""
        return self._couriers.submit(self._exchange, draw)

    def close(self) -> None:
        for process in self._processes:
            process.terminate()
        if self._twin:
            self._twin.shutdown(socket.SHUT_RDWR)
        self._couriers.shutdown(cancel_futures=True)
        for process in self._processes:
            with suppress(OSError), process:  # closes its pipes, which may hold a drawing still
                process.terminate()  # the second may have started meanwhile
        if self._twin and self._line:
            with suppress(OSError), self._twin:
                self._line.close()

    def _start_second(self) -> None:
        """Once the first is ready, so that the two never take more than one core to load."""
        if self._exchange(draw_blank) and (process := _start()):
            self._processes.append(process)
            self._idle.put((process.stdin, process.stdout))

    def _exchange(self, draw: Drawing) -> Contents | None:
        there, back = cast(tuple[IO[bytes], IO[bytes]], self._idle.get())
        try:
            there.write(pickle.dumps(draw))
            there.flush()
            return cast(Contents, pickle.load(back))
        except Exception:  # such as a closed pipe, or stray text in place of an answer
            with suppress(OSError):
                there.close()  # so that no later drawing gets this one's answer
            return None
        finally:
            self._idle.put((there, back))


@contextmanager
def second_renderer(jobs: int | None) -> Iterator[Renderer | None]:
    """Enter early, so that it is ready in time. None without a second core to run it on."""
    renderer = _renderer() if (jobs or thread_count(None)) > 1 else None
    if renderer is None:
        yield None
        return
    with closing(renderer):
        yield renderer


def _renderer() -> Renderer | None:
    if not _MAY_FORK:
        process = _start()
        return None if process is None else Renderer(process, None)
    ours, theirs = socket.socketpair()
    with theirs:
        if process := _start(theirs.fileno()):
            return Renderer(process, ours)
    ours.close()
    return None


def _start(*shared: int) -> Popen[bytes] | None:
    command = [
        sys.executable,
        "-P",
        "-m",
        "monge.report._figures.drawing.rendering",
        *map(str, shared),
    ]
    settings = {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"}
    try:
        return Popen(
            command,
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            env=os.environ | settings,
            pass_fds=shared,
        )
    except OSError:
        return None
