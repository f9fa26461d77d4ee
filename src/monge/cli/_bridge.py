"""`monge bridge`, and what `monge predict` shows for its model."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monge.cli import _flags as flags
from monge.cli._terminal import say, say_json, say_table

if TYPE_CHECKING:
    import pandas as pd

_GUESSES = {
    "unmoved": "the source, unmoved",
    "mean_shift": "the source, shifted to the target's mean",
    "bridge": "the source, moved by the bridge",
    "floor": "other points of the target",
}


def bridge(
    source: Annotated[Path, typer.Argument(help="A table of points, FCS file, mesh or image.")],
    target: Annotated[Path, typer.Argument(help="Another, with the same coordinates.")],
    out: Annotated[Path, flags.option("Folder for the model and the results.", metavar="DIR")],
    method: Annotated[
        str | None,
        flags.option(
            "lightsb or enot; by default lightsb, unless the diffusion is 0.", metavar="NAME"
        ),
    ] = None,
    diffusion: Annotated[
        float | None,
        flags.option(
            "How varied the ends of one start are, in squared units of the prepared points; by"
            " default the mean variance of a coordinate. 0 gives a deterministic map.",
            metavar="E",
        ),
    ] = None,
    rounds: Annotated[int | None, flags.option("Rounds of training.", metavar="N")] = None,
    device: flags.Device = "cpu",
    preset: Annotated[
        str | None,
        flags.option(
            "cytometry, the default for FCS files, or none.",
            panel=flags.PREPARATION,
            metavar="NAME",
        ),
    ] = None,
    standardize: Annotated[
        bool,
        flags.option(
            "Divide each column by its standard deviation, for columns in unlike units.",
            "--standardize",
            panel=flags.PREPARATION,
        ),
    ] = False,
    channels: flags.Channels = None,
    drop_channels: flags.DropChannels = None,
    cofactor: flags.Cofactor = None,
    encoding: flags.Encoding = None,
    decimal: flags.Decimal = None,
    compensate: flags.Compensate = True,
    invert: flags.Invert = None,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Learn a random map from one sample to another, a Schrödinger bridge, and save it."""
    from monge.report._bridge import bridge_destination, write_bridge
    from monge.study._settings import Preparing, Reading
    from monge.workflows._bridge import Training, learn_bridge

    reading = Reading(
        preset=preset,
        channels=flags.split_names(channels) or None,
        drop_channels=flags.split_names(drop_channels),
        encoding=encoding,
        decimal=decimal,
        compensate=compensate,
        invert=invert,
        seed=seed,
    )
    method = method or ("enot" if diffusion == 0 else "lightsb")
    training = Training(
        method=method, diffusion=diffusion, rounds=rounds, standardize=standardize, device=device
    )
    with bridge_destination(out, [source, target]) as folder:
        learned = learn_bridge(source, target, reading, Preparing(cofactor=cofactor), training)
        write_bridge(learned, folder)
    summary = learned.summary
    if as_json:
        say_json(summary)
        return
    say(f"Learned a bridge at diffusion {summary['diffusion']:.3g}.", bold=True)
    say(f"Sliced Wasserstein distance to {summary['held_out'][1]:,} held-out target points from")
    distances = summary["distance"]
    say_table([[text, f"{distances[key]:.3g}"] for key, text in _GUESSES.items()], indent="  ")
    say(f"The moved source is in {out / 'predictions.csv'}")
    command = shlex.join(["monge", "predict", str(out / "model.safetensors")])
    say(f"To move new points: {command} FILE --out moved.csv")


def show_moved(table: pd.DataFrame, out: Path | None, *, as_json: bool) -> None:
    """Write the moved points to `out`, and print them unless that file is enough."""
    from monge.io.output._write import write_table

    if out is not None:
        write_table(table, out)
    if as_json:
        say_json({"columns": list(table.columns), "predictions": table.to_numpy().tolist()})
    elif out is not None:
        say(f"Wrote {len(table):,} moved points to {out}")
    else:
        rows = ([file, *(f"{value:.6g}" for value in rest)] for file, *rest in table.to_numpy())
        say_table([list(table.columns), *rows])
