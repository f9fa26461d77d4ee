import io
import sys
from itertools import count
from types import SimpleNamespace

import pytest

from monge._base import progress as _progress
from monge._base.progress import track


@pytest.fixture
def screen(monkeypatch):
    """Returns a function that swaps standard error for a buffer, and sets the pace of the clock."""

    def screen(*, terminal, seconds_per_item):
        stream = io.StringIO()
        stream.isatty = lambda: terminal
        clock = count(step=seconds_per_item)
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(sys, "stderr", stream)
        monkeypatch.setattr(_progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
        return stream

    return screen


@pytest.mark.parametrize(
    ("terminal", "seconds_per_item", "drawn"),
    [(True, 1, True), (True, 0, False), (False, 1, False)],
)
def test_bar_needs_a_terminal_and_slow_work(screen, terminal, seconds_per_item, drawn):
    stream = screen(terminal=terminal, seconds_per_item=seconds_per_item)
    assert list(track(range(3), description="Counting")) == [0, 1, 2]
    assert ("Counting" in stream.getvalue()) == drawn


def test_inner_loop_is_silent_and_an_abandoned_bar_frees_the_terminal(screen):
    stream = screen(terminal=True, seconds_per_item=1)
    for _ in track(range(3), description="Outer"):
        list(track(range(3), description="Inner"))
        break
    list(track(iter(range(3)), description="Later"))
    shown = [name for name in ("Outer", "Inner", "Later") if name in stream.getvalue()]
    assert shown == ["Outer", "Later"]
