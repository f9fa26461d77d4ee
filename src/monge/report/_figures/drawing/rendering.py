"""From a drawing to the contents of its files. Run as a program, it does that for a `Renderer`."""

from __future__ import annotations

import gc
import io
import os
import pickle
import signal
import sys
import warnings
from contextlib import suppress

from matplotlib import rc_context

from monge.report._figures.drawing.fonts import small_fonts
from monge.report._figures.drawing.style import SETTINGS, Drawing, draw_blank

_SURFACE_DPI = 200


def rendered(draw: Drawing) -> dict[str, bytes]:
    """By suffix."""
    with rc_context(SETTINGS), warnings.catch_warnings():
        # Such letters are boxes in the PDF, but the SVG leaves them to the viewer's fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = draw()
        # Laid out once, since saving would do it for each format, and draw twice.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
            figure.set_layout_engine(None)
        svg, pdf = io.BytesIO(), io.BytesIO()
        # Without dates, equal results give equal files.
        figure.savefig(svg, format="svg", dpi=_SURFACE_DPI, metadata={"Date": None})
        with small_fonts(figure):
            figure.savefig(pdf, format="pdf", dpi=_SURFACE_DPI, metadata={"CreationDate": None})
    return {"svg": svg.getvalue(), "pdf": pdf.getvalue()}


def _fork(line: int) -> None:
    """The copy serves the socket `line` in place of the pipes, and is ended with this process."""

    def end_both(*_: object) -> None:
        with suppress(OSError):
            os.kill(twin, signal.SIGKILL)
            os.waitpid(twin, 0)
        os._exit(0)

    if twin := os.fork():
        signal.signal(signal.SIGTERM, end_both)
    else:
        os.dup2(line, sys.stdin.fileno())
        os.dup2(line, sys.stdout.fileno())
    os.close(line)


def _serve() -> None:
    gc.disable()  # it ends after a few figures
    rendered(draw_blank)  # loads backends and fonts while there is time
    # The caller then renders that figure itself, and the user sees the warning.
    warnings.simplefilter("error", UserWarning)
    if sys.argv[1:]:
        _fork(int(sys.argv[1]))
    with os.fdopen(sys.stdin.fileno(), "rb") as drawings:
        while drawings.peek():
            pickle.dump(rendered(pickle.load(drawings)), sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
