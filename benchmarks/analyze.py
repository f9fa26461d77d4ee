"""Accuracy, time and memory of `monge analyze` with its defaults.

    MONGE_DATA=DIR python benchmarks/analyze.py [teeth shuffled cytometry shapes digits memory]
    MONGE_DATA=DIR MONGE_EARLIER=PYTHON python benchmarks/analyze.py speed

Each run is the real command in a process of its own. docs/analyze.md describes the data.
With SEEDS=5 in the environment, each study is run with five seeds.
`speed` times the teeth beside another version of monge, which the interpreter PYTHON has installed.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from _harness import data_folder, parse_cases, print_header, print_row
from PIL import Image

from monge import Cloud
from monge.io import write_cloud

N_SEEDS = int(os.environ.get("SEEDS", 1))
METHODS = ("lot", "sliced", "moments", "chance")
N_DIGITS = 3000
N_ROUNDS = 5  # of which the median counts, since the first may have to compile or load files
N_FILES, N_DISTINCT_FILES, N_CELLS, N_CHANNELS = 200, 4, 1_000_000, 40


def run(scratch, folder, *flags):
    """The accuracies in per cent, the seconds of processor time, and the peak gigabytes."""
    command = [sys.executable, "-m", "monge", "analyze", folder, "--out", scratch / "out", *flags]
    command.append("--refit")
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read())
    summary = json.loads((scratch / "out/summary.json").read_bytes())
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return [
        *(100 * summary["accuracy"][view] for view in (summary["view"], *METHODS)),
        usage.ru_utime + usage.ru_stime,
        peak_bytes / 1e9,
    ]


def report(name, runs):
    headline, *others, seconds, gigabytes = np.transpose(runs)
    spread = f" ({headline.min():.1f} to {headline.max():.1f})" if np.ptp(headline) else ""
    scores = f"{headline.mean():.1f}{spread}", *(f"{other.mean():.1f}" for other in others)
    print_row(name, *scores, f"{seconds.mean():.0f}", f"{gigabytes.max():.2f}")


def over_seeds(scratch, folder, *flags):
    labels = ("--labels", folder / "labels.csv")
    return [run(scratch, folder, *labels, *flags, "--seed", seed) for seed in range(N_SEEDS)]


def teeth(data, scratch):
    report("99 teeth, 24 genera", over_seeds(scratch, data / "teeth", "--target", "genus"))


def shuffled(data, scratch):
    """From a shuffled table, so that it does not rest on the command's own permutation test."""
    table = pd.read_csv(data / "teeth/labels.csv").dropna(subset="genus")
    table["genus"] = np.random.default_rng(0).permutation(table["genus"])
    table.to_csv(scratch / "shuffled.csv", index=False)
    flags = ("--labels", scratch / "shuffled.csv", "--target", "genus")
    report("Teeth, genus shuffled", [run(scratch, data / "teeth", *flags)])


def cytometry(data, scratch):
    paired = ("--target", "condition", "--group", "subject")
    report("16 samples, BCR-XL stimulation", over_seeds(scratch, data / "cytometry/bcrxl", *paired))
    report(
        "20 samples, leukaemia",
        over_seeds(scratch, data / "cytometry/aml", "--target", "diagnosis"),
    )


def shapes(data, scratch):
    report("200 chairs or monitors", over_seeds(scratch, data / "shapes"))


def digits(data, scratch):
    with np.load(data / "digits/mnist_5k.npz") as stored:
        images, labels = stored["images"], stored["labels"]
    for row in np.random.default_rng(0).permutation(len(labels))[:N_DIGITS]:
        folder = scratch / "digits" / str(labels[row])
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(images[row].reshape(28, 28)).save(folder / f"{row}.png")
    report(f"{N_DIGITS:,} MNIST digits", [run(scratch, scratch / "digits")])


def write_cells(path, number):
    cells = np.random.default_rng(number).standard_normal((N_CELLS, N_CHANNELS), np.float32)
    cells[:, 0] += number % 2
    names = [f"Nd{141 + channel}Di" for channel in range(N_CHANNELS)]
    write_cloud(Cloud(5 * np.sinh(cells), feature_names=names), path)


def memory(data, scratch):
    """Hard links to a few generated files stand for many; each is read in full all the same."""
    sources = [scratch / f"source{number}.fcs" for number in range(N_DISTINCT_FILES)]
    # In another process, since a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1) as pool:
        list(pool.map(write_cells, sources, range(N_DISTINCT_FILES)))
    for number in range(N_FILES):
        link = scratch / "cells" / "ab"[number % 2] / f"{number}.fcs"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.hardlink_to(sources[number % N_DISTINCT_FILES])
    figures = run(scratch, scratch / "cells")
    name = f"{N_FILES} FCS files of {N_CELLS:,} cells × {N_CHANNELS}"
    print_row(name, *[""] * 5, f"{figures[-2]:.0f}", f"{figures[-1]:.2f}")


def seconds_for_teeth(data, *flags, python=sys.executable):
    command = [python, "-m", "monge", "analyze", data / "teeth", *flags]
    command += ["--labels", data / "teeth/labels.csv", "--target", "genus", "--out"]
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        subprocess.run([*command, out], capture_output=True, check=True)
        return time.perf_counter() - start


def speed(data):
    if not (earlier := os.environ.get("MONGE_EARLIER")):
        return print("`speed` needs MONGE_EARLIER.")
    runs = {
        "earlier": partial(seconds_for_teeth, data, python=earlier),
        "default": partial(seconds_for_teeth, data),
        "--view lot": partial(seconds_for_teeth, data, "--view", "lot"),
    }
    medians = np.median([[one() for one in runs.values()] for _ in range(N_ROUNDS)], axis=0)
    print_header("Teeth", "Seconds", "Times as fast")
    for name, seconds in zip(runs, medians, strict=True):
        print_row(name, f"{seconds:.1f}", f"{medians[0] / seconds:.2f}")


def main():
    every = (teeth, shuffled, cytometry, shapes, digits, memory)
    studies = {study.__name__: study for study in every}
    names = parse_cases([*studies, "speed"]).cases
    data = None if names == ["memory"] else data_folder()
    if "speed" in names:
        names.remove("speed")
        speed(data)
    if not names:
        return
    print_header("Study", "Headline", "LOT", "Sliced", "Moments", "Chance", "CPU seconds", "GB")
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            studies[name](data, Path(scratch))


if __name__ == "__main__":
    main()
