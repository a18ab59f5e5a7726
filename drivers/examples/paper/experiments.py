"""Repeats the four experiments of "Inferring Latent dimension of Linear Dynamical System with
Minimum Description Length", and prints what each criterion picks. docs/paper.md has the results.
"""

import argparse
import json
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sequences import Floats, embed_delays, simulate_linear_system, simulate_narma

CRITERIA = ["aic", "bic", "fia", "mme", "mdl", "mdl-printed", "edge"]
# Without a state, the last two have no parameters to penalise.
REGRESSION_CRITERIA = CRITERIA[:5]
MAX_DELAY = 40
IDENTITY_SIZES = [2, 5, 10, 15, 20, 25, 30, 35]

Json = dict[str, Any]
Picks = dict[str, list[Json]]


@dataclass
class Workspace:
    """Runs latdim in one directory, which keeps the data, the reports and all finished work."""

    program: str
    directory: Path

    def run_program(self, *arguments: object) -> None:
        command = [self.program, *map(str, arguments)]
        process = subprocess.run(
            command, cwd=self.directory, stdout=subprocess.DEVNULL, check=False
        )
        if process.returncode not in (0, 1):
            raise SystemExit(process.returncode)

    def save_array(self, name: str, values: Floats) -> str:
        np.save(self.directory / f"{name}.npy", values)
        return f"{name}.npy"

    def run_comparison(self, name: str, entries: list[Json], *flags: object) -> Json:
        manifest, output = self.directory / f"{name}.manifest.json", self.directory / f"{name}.json"
        manifest.write_text(json.dumps({"datasets": entries}))
        output.unlink(missing_ok=True)
        self.run_program(
            *("compare", manifest.name, "--model", "gaussian-lds", "--set", "stable=true"),
            *("--criteria", ",".join(CRITERIA), "--resume", "finished", "--json", output.name),
            *flags,
        )
        comparison: Json = json.loads(output.read_text())
        return comparison


def collect_picks(results: Iterable[Json]) -> Picks:
    finished = [result["picks"] for result in results if "error" not in result]
    return {name: [picks[name] for picks in finished if name in picks] for name in CRITERIA}


def print_picks(title: str, picks: Picks, truth: int | None = None) -> None:
    print(f"\n{title}")
    for name, criterion_picks in picks.items():
        dims = [pick["dim"] for pick in criterion_picks]
        if not dims:
            continue
        low, middle, high = np.quantile(dims, [0.25, 0.5, 0.75], method="nearest")
        hits = "" if truth is None else f"; {truth} in {dims.count(truth)}"
        bounds = sum(pick["at_limit"] for pick in criterion_picks)
        print(
            f"  {name:<12} median {middle}, quartiles {low} to {high}{hits} of {len(dims)} runs; "
            f"the largest dimension scored in {bounds}"
        )


def compare_synthetic(
    workspace: Workspace, name: str, shape: tuple[int, int, int], seeds: int, *flags: str
) -> Json:
    entries = [
        {
            "data": workspace.save_array(f"{name}-{seed}", simulate_linear_system(*shape, seed)),
            "true_dim": shape[0],
        }
        for seed in range(seeds)
    ]
    return workspace.run_comparison(
        name, entries, "--dims", "2:12", "--report", f"{name}.html", *flags
    )


def run_order_four(workspace: Workspace, seeds: int) -> None:
    results = compare_synthetic(workspace, "order-4", (4, 1, 100), seeds)["results"]
    print_picks("1. Order 4, one channel, 100 steps", collect_picks(results), 4)


def run_characters(workspace: Workspace, seeds: int, path: Path) -> None:
    # With nothing missing, `imputed` is the data, so this turns the MATLAB file into a table.
    workspace.run_program("fit", path, "--model", "ppca", "--dim", 0, "--save-model", "mean.json")
    workspace.run_program(
        "infer", "mean.json", path, "--what", "imputed", "--out", "characters.csv"
    )
    table = np.loadtxt(workspace.directory / "characters.csv", delimiter=",", skiprows=1)
    entries = []
    for trial in np.random.default_rng(0).permutation(np.unique(table[:, 0]))[:seeds]:
        rows = table[table[:, 0] == trial, 1:]
        written = np.flatnonzero(np.abs(rows).max(axis=1) > 1e-9)
        pen = rows[written[0] : written[-1] + 1, :2]
        entries.append({"data": workspace.save_array(f"character-{trial:.0f}", pen)})
    comparison = workspace.run_comparison(
        "characters", entries, "--dims", "2:12", "--report", "characters.html"
    )
    print_picks("2. Single characters, x and y of the pen", collect_picks(comparison["results"]))


def run_annihilation(workspace: Workspace, seeds: int) -> None:
    for channels, steps in ((1, 100), (6, 1000)):
        flags = ("--strategy", "annihilate", "--by", "mdl")
        comparison = compare_synthetic(
            workspace, f"order-6-in-{channels}", (6, channels, steps), seeds, *flags
        )
        title = f"3a. Annihilation from 12, order 6, {steps} steps of {channels}"
        print_picks(title, collect_picks(comparison["results"]), 6)


def run_gesture(workspace: Workspace, seeds: int, path: Path) -> None:
    entries = [
        {"name": f"seed {seed}", "data": str(path), "options": {"seed": seed}}
        for seed in range(seeds)
    ]
    comparison = workspace.run_comparison(
        *("gesture", entries, "--columns", "1:18", "--where", "phase=Rest", "--dims", "2:10"),
        *("--fractions", "20,40,60,80,100", "--report", "gesture.html", "--csv", "gesture.csv"),
    )
    for fraction in (20, 40, 60, 80, 100):
        part = (result for result in comparison["results"] if result.get("fraction") == fraction)
        print_picks(f"3b. Gesture, {fraction}% of the rest phases", collect_picks(part))


def select_orders(
    workspace: Workspace, name: str, runs: list[dict[int, Json]], names: list[str]
) -> Picks:
    """Each order of a run is a data set with one candidate, and the lowest score wins."""
    entries = [entry for run in runs for entry in run.values()]
    results = iter(workspace.run_comparison(name, entries)["results"])
    picks: Picks = {criterion: [] for criterion in names}
    for run in runs:
        scores = {order: next(results).get("candidates", [{}])[0].get("scores") for order in run}
        for criterion in names:
            scored = [(score[criterion], order) for order, score in scores.items() if score]
            if scored:
                best = min(scored)[1]
                picks[criterion].append({"dim": best, "at_limit": best == scored[-1][1]})
    return picks


def make_identity_entries(workspace: Workspace, name: str, y: Floats) -> dict[int, Json]:
    """C is the identity on d delay coordinates. A free R would make the likelihood unbounded."""
    fixed = {"fixed.C": 1, "fixed.R": 0.01 * y.var()}
    return {
        order: {
            "data": workspace.save_array(
                f"{name}-delays-{order}", embed_delays(y, order, MAX_DELAY)
            ),
            "options": {"dims": order, "set": fixed, "max_iter": 30},
        }
        for order in IDENTITY_SIZES
    }


def make_regression_entries(workspace: Workspace, name: str, y: Floats) -> dict[int, Json]:
    """The same model with R at 0, which is an autoregression, on the same steps at every order."""
    data = workspace.save_array(name, embed_delays(y, MAX_DELAY + 1, MAX_DELAY))
    return {
        order: {
            "name": f"{name}, order {order}",
            "data": data,
            "options": {"dims": 0, "columns": 1, "obs_inputs": f"2:{order + 1}"},
        }
        for order in range(2, MAX_DELAY + 1)
    }


def run_nonlinear(workspace: Workspace, seeds: int) -> None:
    for order in (10, 20, 30):
        series = {
            f"narma-{order}-{seed}": simulate_narma(order, 1000, seed) for seed in range(seeds)
        }
        # The identity fits are slow, and one run shows what is wrong with them.
        runs = [make_identity_entries(workspace, *next(iter(series.items())))]
        picks = select_orders(workspace, f"identity-{order}", runs, CRITERIA)
        print_picks(f"4a. NARMA {order}, identity on delay coordinates", picks, order)
        runs = [make_regression_entries(workspace, name, y) for name, y in series.items()]
        picks = select_orders(workspace, f"regression-{order}", runs, REGRESSION_CRITERIA)
        print_picks(f"4b. NARMA {order}, as an autoregression", picks, order)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--characters", type=Path, help="UCI Character Trajectories, as .mat")
    parser.add_argument("--gesture", type=Path, help="a1_raw.csv of UCI Gesture Phase Segmentation")
    parser.add_argument("--seeds", type=int, default=20, help="runs of each experiment")
    parser.add_argument("--only", type=int, nargs="+", choices=[1, 2, 3, 4], default=[1, 2, 3, 4])
    parser.add_argument("--out", type=Path, default=Path("paper"), help="directory for the results")
    parser.add_argument("--latdim", default="latdim", help="the program")
    options = parser.parse_args()
    options.out.mkdir(exist_ok=True)
    program = str(Path(options.latdim).resolve()) if "/" in options.latdim else options.latdim
    workspace = Workspace(program, options.out)

    if 1 in options.only:
        run_order_four(workspace, options.seeds)
    if 2 in options.only and options.characters:
        run_characters(workspace, options.seeds, options.characters.resolve())
    if 3 in options.only:
        run_annihilation(workspace, options.seeds)
    if 3 in options.only and options.gesture:
        run_gesture(workspace, max(1, options.seeds // 4), options.gesture.resolve())
    if 4 in options.only:
        run_nonlinear(workspace, options.seeds)
    for number, flag in ((2, "characters"), (3, "gesture")):
        if number in options.only and not getattr(options, flag):
            print(f"\nThe {flag} experiment was left out; give its file with --{flag}.")


if __name__ == "__main__":
    main()
