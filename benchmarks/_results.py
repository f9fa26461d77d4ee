"""Runs kept in a file, so that a benchmark can be stopped and resumed."""

import json
import time
from pathlib import Path

import pandas as pd
from _harness import parse_cases


class Results:
    def __init__(self, path, share=1.0):
        self.path, self.share = path, share
        lines = path.read_text().splitlines(keepends=True) if path.exists() else []
        # A kill may cut the last line short.
        self.records = [json.loads(line) for line in lines if line.endswith("}\n")]

    def runs(self, name, measure, count):
        """A row for each seed: the dictionary that `measure(seed)` gives, and its CPU seconds."""
        done = {record["seed"]: record for record in self.records if record["name"] == name}
        for seed in range(max(1, round(count * self.share))):
            if seed not in done:
                start = time.process_time()
                figures = measure(seed)
                seconds = time.process_time() - start
                done[seed] = {"name": name, "seed": seed, "seconds": seconds, **figures}
                self.records.append(done[seed])
                self.path.parent.mkdir(parents=True, exist_ok=True)
                with self.path.open("a") as file:
                    print(json.dumps(done[seed]), file=file)
        return pd.DataFrame(done.values())


def run_tables(name, *tables):
    """The command line of a benchmark whose tables are functions of a `Results`."""
    by_name = {table.__name__: table for table in tables}
    arguments = parse_cases(
        by_name,
        results={"type": Path, "default": Path(f"build/{name}.jsonl")},
        share={"type": float, "default": 1.0, "help": "of the usual number of runs"},
    )
    results = Results(arguments.results, arguments.share)
    for table in arguments.cases:
        by_name[table](results)
        print()
