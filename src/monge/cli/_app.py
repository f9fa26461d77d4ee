"""The list of commands, and how their failures end. Commands import their work when they run."""

from __future__ import annotations

import atexit
import gc
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

import monge
from monge.cli._analyze import analyze
from monge.cli._bridge import bridge
from monge.cli._compare import compare
from monge.cli._demo import demo
from monge.cli._distance import distance
from monge.cli._faults import faults
from monge.cli._label import label
from monge.cli._predict import predict
from monge.cli._repair import repair
from monge.cli._terminal import complain

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
for command in (analyze, predict, distance, compare, bridge, label, repair, faults, demo):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Optimal transport for machine learning on data that are distributions."""
    if version or context.invoked_subcommand is None:
        typer.echo(f"monge {monge.__version__}" if version else context.get_help())
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Exit with 0, with 2 on bad input, or with 1 if the work itself fails."""
    if arguments is None:  # the process is ours
        # The libraries make many objects that are never garbage. Searching those costs a second.
        gc.set_threshold(100_000)
        atexit.register(_skip_last_collection)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: complain("warning", str(message))
            status = app(arguments, prog_name="monge", standalone_mode=False)
    except typer.TyperException as error:
        _fail(error.format_message(), 2)
    except (monge.ConvergenceError, ConnectionAbortedError) as error:
        _fail(str(error), 1)
    except MemoryError as error:
        _fail(f"out of memory: {error}", 1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2)
    except (ValueError, ModuleNotFoundError) as error:
        _fail(str(error), 2)
    sys.exit(status or 0)


def _skip_last_collection() -> None:
    """PyTorch's optimisers load Triton, which would list its uncollected objects as leaks."""
    if "triton" not in sys.modules:
        gc.freeze()


def _fail(message: str, status: int) -> NoReturn:
    complain("error", message)
    sys.exit(status)
