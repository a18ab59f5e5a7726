"""Times whole selections on the public recordings under LATDIM_REAL_DATA."""

from __future__ import annotations

import math
import statistics
from pathlib import Path

import numpy as np
import peers
from families import Array
from planted_families import get_data_directory
from program import Document, format_measurement, print_table, run_latdim

GAUSSIAN = "--model=gaussian-lds"
POISSON = "--model=poisson-lds"
REACHING = ["spikes/reaching.mat", "--sample-rate=1000", "--bin=20ms"]

# Each is a file and the flags that read it. These have 15 or more channels.
WIDE_RECORDINGS = {
    **{f"Gestures, {name}": [f"gesture/{name}_raw.csv"] for name in ("a1", "a2", "a3", "c1")},
    "Gesture velocities": ["gesture/a1_va3.csv"],
    "Reaching": REACHING,
    "Neuropixels": ["spikes/phy", "--sample-rate=30000", "--bin=50ms"],
    "FRED-MD": ["macro/fred_md.csv"],
    "Calcium": ["calcium/F.npy", "--transpose"],
}
LDS_SELECTIONS = {
    "Hair dryer": ["daisy/dryer.dat", "--inputs=1", GAUSSIAN],
    "Gas furnace": ["known/gas_furnace.csv", "--inputs=1", GAUSSIAN],
    "Plankton": ["known/plankton.csv", GAUSSIAN],
    "Yields": ["known/yields.csv", GAUSSIAN],
    "Shear frame": ["known/shearframe.npy", GAUSSIAN],
    "Evaporator": ["daisy/evaporator.dat", "--inputs=1:3", GAUSSIAN],
    "Gestures, a1": ["gesture/a1_raw.csv", GAUSSIAN],
    "Gestures, c1": ["gesture/c1_raw.csv", GAUSSIAN],
    "Foetal ECG": ["daisy/foetal_ecg.dat", "--columns=2:9", GAUSSIAN],
    "Reaching": [*REACHING, POISSON],
}


def locate_recordings(recordings: dict[str, list[str]]) -> dict[str, list[object]]:
    root = get_data_directory()
    if root is None:
        print("LATDIM_REAL_DATA is not set, so the real recordings are skipped.\n")
        return {}
    return {name: [root / file, *flags] for name, (file, *flags) in recordings.items()}


def read_as_latdim_does(arguments: list[object], directory: Path) -> Array:
    """The rows and channels that latdim fits, with each gap filled by its channel's mean."""
    model, values = directory / "means.json", directory / "values.npy"
    run_latdim("fit", *arguments, "--model=fa", "--dim=0", "--save-model", model)
    run_latdim("infer", model, *arguments, "--what=imputed", "--out", values)
    y: Array = np.load(values)
    return y.reshape(-1, y.shape[-1])


def time_default_selections(directory: Path) -> None:
    rows, ratios = [], []
    for name, arguments in locate_recordings(WIDE_RECORDINGS).items():
        single_thread, all_threads = (
            min(run_latdim("select", *arguments, "--threads", n)["wall_seconds"] for _ in range(3))
            for n in (1, 0)
        )
        y = read_as_latdim_does(arguments, directory)
        peer = peers.time_sklearn_factors(y) if peers.is_installed("sklearn") else math.nan
        ratios.append(peer / single_thread)
        times = [format_measurement(s, " s") for s in (single_thread, all_threads, peer)]
        shape = f"{y.shape[0]} x {y.shape[1]}"
        rows.append([name, shape, *times, format_measurement(ratios[-1], "x", ".0f")])
    if rows:
        mean = format_measurement(statistics.geometric_mean(ratios), "x", ".0f")
        header = ["Default selection", "Data", "1 thread", "All threads", "scikit-learn", "Ratio"]
        print_table(header, [*rows, ["Geometric mean", "", "", "", "", mean]])


def get_best_score(selection: Document) -> float:
    return float(min(c["scores"]["edge"] for c in selection["candidates"] if "error" not in c))


def time_lds_selections(baseline: Path | None) -> None:
    """`baseline` is the program of another build. A score is in nats, and lower is better."""
    rows = []
    for name, arguments in locate_recordings(LDS_SELECTIONS).items():
        command = ["select", *arguments, "--threads=1"]
        ours = run_latdim(*command)
        cells = [name, str(ours["selected"]["dim"]), format_measurement(ours["wall_seconds"], " s")]
        if baseline is not None:
            other = run_latdim(*command, program=baseline)
            cells += [
                str(other["selected"]["dim"]),
                format_measurement(other["wall_seconds"], " s"),
                format_measurement(other["wall_seconds"] / ours["wall_seconds"], "x", ".1f"),
                f"{get_best_score(ours) - get_best_score(other):+.1f}",
            ]
        rows.append(cells)
    header = ["Named LDS", "Pick", "Time", "Baseline's pick", "Its time", "Ratio", "Score change"]
    if rows:
        print_table(header[: len(rows[0])], rows)
