"""Times each feature through each interface, and measures a selection's critical path."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from families import make_workload
from program import PROGRAM, format_measurement, print_table, run_latdim
from real_recordings import LDS_SELECTIONS, locate_recordings

# dim, channels, trials, steps
SIZES = {"500 x 12": (3, 12, 1, 500), "50,000 x 40": (5, 40, 1, 50_000)}
CRITICAL_PATH_CASES: dict[str, dict[str, object]] = {
    "Shear frame": {"model": "gaussian-lds"},
    "Gestures, a1": {"model": "gaussian-lds"},
    "Reaching": {"model": "poisson-lds", "sample_rate": 1000, "bin": "20ms"},
}


def import_package() -> Any:
    sys.path.insert(0, str(PROGRAM.parents[1] / "python"))
    import latdim

    return latdim


def time_call(call: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    call()
    return time.perf_counter() - start_time


def time_features(directory: Path) -> None:
    latdim = import_package()
    rows = []
    for size, shape in SIZES.items():
        file, model, report = (directory / name for name in ("y.csv", "m.json", "report.html"))
        y = make_workload(*shape).y[0]
        np.savetxt(file, y, "%.6g", ",")
        np.savetxt(directory / "reversed.csv", y[::-1], "%.6g", ",")
        files = [file, directory / "reversed.csv"]
        run_latdim("fit", file, "--model=gaussian-lds", "--dim", shape[0], "--save-model", model)
        features: dict[str, tuple[list[object], Callable[[], object]]] = {
            "inspect": (["inspect", file], partial(latdim.inspect, file)),
            "select": (["select", file], partial(latdim.select, file)),
            "report": (
                ["select", file, "--report", report],
                partial(latdim.select, file, report=report),
            ),
            "bootstrap": (
                ["select", file, "--bootstrap=4"],
                partial(latdim.select, file, bootstrap=4),
            ),
            "compare": (["compare", *files], partial(latdim.compare, files)),
            "infer": (["infer", model, file], partial(latdim.load(model).infer, file)),
        }
        for name, (arguments, call) in features.items():
            command = [str(part) for part in (PROGRAM, *arguments)]
            run_command = partial(subprocess.run, command, capture_output=True, check=True)
            times = [format_measurement(time_call(own), " s", ".2g") for own in (run_command, call)]
            rows.append([name, size, *times])
    print_table(["Feature", "Data", "Command line", "Python"], rows)


class RoundTimer(Executor):
    """Runs each fit at once. A selection reads no result until it has submitted the whole round."""

    def __init__(self) -> None:
        self.rounds: list[list[float]] = [[]]

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        future = RoundEndingFuture(self.rounds)
        self.rounds[-1].append(time_call(lambda: future.set_result(function(*arguments))))
        return future


class RoundEndingFuture(Future[Any]):
    def __init__(self, rounds: list[list[float]]) -> None:
        super().__init__()
        self.rounds = rounds

    def result(self, timeout: float | None = None) -> Any:
        self.rounds.append([])
        return super().result(timeout)


def measure_critical_paths(_: Path) -> None:
    """The path is each round's longest fit, and everything outside the fits."""
    latdim = import_package()
    recordings = locate_recordings(LDS_SELECTIONS)
    rows = []
    for name in sorted(CRITICAL_PATH_CASES.keys() & recordings.keys()):
        timer = RoundTimer()
        options = {"executor": timer, "threads": 1, **CRITICAL_PATH_CASES[name]}
        total = time_call(partial(latdim.select, recordings[name][0], **options))
        off_path = sum(sum(seconds) - max(seconds) for seconds in timer.rounds if seconds)
        rows.append([name, format_measurement(total, " s"), f"{1 - off_path / total:.0%}"])
    print_table(["Selection", "Work", "Critical path"], rows)
