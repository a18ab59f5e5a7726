"""The input-to-output model on real and simulated plants.

Usage: plants.py daisy DIRECTORY [NAME...] | plants.py random [COUNT]
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import numpy as np
from plant_baselines import Matrix, compute_simulation_fit, list_baselines
from program import print_table, run_latdim
from scipy import signal

INPUT_COUNTS = {"dryer": 1, "ballbeam": 1, "robot_arm": 1, "CD_player_arm": 2, "evaporator": 3}
STEP_COUNT = 1000


def compare_on_daisy(directory: Path, name: str) -> list[str]:
    """Fits the first half, and scores every model on the second with the same code."""
    path, input_count = directory / f"{name}.dat", INPUT_COUNTS[name]
    result = run_latdim("select", path, "--inputs", f"1:{input_count}", "--validate", "50%")
    plant = result["summary"]["plant"]
    table = np.loadtxt(path)
    half = len(table) - result["summary"]["validation"]["steps"]
    inputs = np.column_stack([np.roll(table[:, j], k) for j, k in enumerate(plant["input_delay"])])
    a, b, c, d = (np.array(plant[key]) for key in "ABCD")
    fit = compute_simulation_fit(
        (a, b, c, d),
        inputs[half:] - plant["input_offset"],
        table[half:, input_count:] - plant["output_offset"],
    )
    u, y = np.hsplit(table - table[:half].mean(axis=0), [input_count])
    best = {"ARX": -np.inf, "N4SID": -np.inf}
    delay = max(plant["input_delay"])
    for method, system in list_baselines(u[:half], y[:half], plant["order"], delay):
        best[method] = max(best[method], compute_simulation_fit(system, u[half:], y[half:]))
    counts = [result["selected"]["dim"], plant["order"], delay]
    return [name, *map(str, counts), *(f"{value:.1f}%" for value in (fit, *best.values()))]


def simulate_random_plant(random: np.random.Generator, order: int) -> Matrix:
    """A plant whose least Hankel singular value is a tenth of the largest or more, with noise."""
    while True:
        pairs = random.uniform(0.6, 0.95, order // 2) * np.exp(
            1j * random.uniform(0.15, 2.5, order // 2)
        )
        poles = np.r_[pairs, pairs.conj(), random.uniform(0.3, 0.95, order % 2)]
        numerator, denominator = np.r_[0, random.standard_normal(order)], np.poly(poles).real
        response = signal.lfilter(numerator, denominator, np.eye(1, 200)[0])
        values = np.linalg.svd(np.lib.stride_tricks.sliding_window_view(response[1:], 100))[1]
        if values[order - 1] > 0.1 * values[0]:
            break
    u = random.standard_normal(STEP_COUNT)
    y = signal.lfilter(numerator, denominator, u)
    noise_pole = random.uniform(0.7, 0.95) * np.exp(1j * random.uniform(0, 1.5))
    colour = np.poly([noise_pole, noise_pole.conjugate()]).real
    noise = signal.lfilter([1], colour, random.standard_normal(STEP_COUNT))
    return np.column_stack([u, y + random.uniform(0.1, 0.5) * y.std() * noise / noise.std()])


def measure_order_accuracy(count: int) -> list[list[str]]:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        path = Path(name) / "plant.npy"
        for order in range(1, 6):
            found = []
            for seed in range(count):
                np.save(path, simulate_random_plant(np.random.default_rng([order, seed]), order))
                summary = run_latdim("select", path, "--inputs", 1)["summary"]
                found.append(summary["input_output"]["order"])
            rows.append(
                [
                    str(order),
                    *(str(np.sum(np.sign(np.array(found) - order) == s)) for s in (0, -1, 1)),
                ]
            )
    return rows


def main() -> None:
    if sys.argv[1:2] == ["daisy"]:
        rows = [compare_on_daisy(Path(sys.argv[2]), name) for name in sys.argv[3:] or INPUT_COUNTS]
        print_table(["Plant", "Dimension", "Order", "Shift", "latdim", "ARX", "N4SID"], rows)
    else:
        count = int(sys.argv[2]) if len(sys.argv) > 2 else 20
        print_table(["True order", "Right", "Too low", "Too high"], measure_order_accuracy(count))


if __name__ == "__main__":
    main()
