"""Runs the latdim command, as a user's script would."""

from __future__ import annotations

import json
import math
import os
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
from families import Sample

Document = dict[str, Any]

REPEAT_COUNT = 5

PROGRAM = Path(os.environ.get("LATDIM", Path(__file__).parents[2] / "build" / "bin" / "latdim"))


def run_latdim(*arguments: object, program: Path = PROGRAM) -> Document:
    """The command's JSON, with its wall-clock time, start-up included, as `wall_seconds`."""
    command = [str(program), *map(str, arguments), "--json", "-"]
    start_time = time.perf_counter()
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start_time
    if process.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} failed: {process.stderr}")
    return {**json.loads(process.stdout), "wall_seconds": seconds}


def save_sample(sample: Sample, directory: Path) -> Path:
    """An array, or a table where the columns have names."""
    if not sample.columns:
        np.save(directory / "data.npy", sample.y)
        return directory / "data.npy"
    trials, steps, _ = sample.y.shape
    rows = np.column_stack([np.repeat(np.arange(trials), steps), np.concatenate(sample.y)])
    header = ",".join(["trial", *sample.columns])
    np.savetxt(directory / "data.csv", rows, "%.10g", ",", header=header, comments="")
    return directory / "data.csv"


def time_iteration(arguments: list[object], repeats: int = REPEAT_COUNT) -> float:
    """The difference between a long and a short run of plain EM, the fastest of each."""

    def seconds(iterations: int, count: int) -> float:
        command = [
            "fit",
            *arguments,
            "--plain-em",
            "--starts",
            1,
            "--tol",
            0,
            "--max-iter",
            iterations,
        ]
        return min(float(run_latdim(*command)["run"]["seconds"]) for _ in range(count))

    short = seconds(5, repeats)
    extra = int(np.clip(10 / max(seconds(25, 1) - short, 1e-3), 20, 5000))
    return (seconds(5 + extra, repeats) - short) / extra


def format_measurement(value: float, unit: str, digits: str = ".3g") -> str:
    return "skipped" if math.isnan(value) else f"{value:{digits}}{unit}"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for cells in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(cells) + " |")
    print(flush=True)
