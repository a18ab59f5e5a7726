"""How often each criterion finds the true size. docs/benchmarks.md gives the method."""

from __future__ import annotations

import argparse
import json
import os
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import families
import numpy as np
import peers
from behaviour_families import KEYPOINT_ARGUMENTS, KEYPOINT_FAMILIES, MOTION_FAMILIES
from count_families import COUNT_FAMILIES
from gpfa_families import GPFA_FAMILIES
from hmm_families import (
    AUTOREGRESSIVE_HMM_FAMILIES,
    HMM_FAMILIES,
    LEVEL_FAMILIES,
    RECURRENT_FAMILIES,
    RECURRENT_HMM_FAMILIES,
)
from messy_families import MESSY_FAMILIES, NULL_FAMILIES
from nuisance_families import HELD_OUT_FAMILIES, NUISANCE_FAMILIES
from observation_families import OBSERVATION_FAMILIES
from planted_families import list_planted_families
from program import Document, print_table, run_latdim, save_sample
from published_rules import PUBLISHED_RULES, apply_published_rules
from switching_families import SWITCHING_FAMILIES, simulate_switching_spikes

CRITERIA = ["edge", "aic", "bic", "fia", "mme", "mdl"]
# The pick of `latdim select` with no options.
DEFAULT = "default"
MINKA = "Minka"
RECURRENT = "--set=transitions=recurrent"


@dataclass(frozen=True)
class Group:
    families: dict[str, families.Family]
    arguments: list[str]
    seed_count: int
    # Criteria and published rules. The first also has a column for picks that are too high.
    columns: list[str] = field(default_factory=CRITERIA.copy)


def make_default_group(own_families: dict[str, families.Family], seed_count: int) -> Group:
    return Group(own_families, [], seed_count, [DEFAULT, *PUBLISHED_RULES])


WHITE_NOISE: dict[str, families.Family] = {"white noise": families.simulate_white_noise}
GROUPS = {
    "messy": make_default_group(MESSY_FAMILIES, 20),
    "nuisance": make_default_group(NUISANCE_FAMILIES, 20),
    "held-out": make_default_group(HELD_OUT_FAMILIES, 20),
    "planted": make_default_group(list_planted_families(), 20),
    "null": make_default_group(NULL_FAMILIES | WHITE_NOISE, 100),
    "clean": make_default_group(families.GAUSSIAN_FAMILIES, 200),
    "gaussian": Group(families.GAUSSIAN_FAMILIES, ["--model=gaussian-lds"], 200),
    "noise": Group(WHITE_NOISE, ["--model=gaussian-lds"], 200),
    "ppca": Group(
        {"independent steps (PPCA)": families.simulate_independent_steps},
        ["--model=ppca"],
        200,
        CRITERIA + [MINKA] * peers.is_installed("sklearn"),
    ),
    "poisson": Group(COUNT_FAMILIES, ["--model=poisson-lds"], 100),
    **{
        name: Group(
            {name: family}
            | ({"outliers": MESSY_FAMILIES["outliers"]} if name == "student" else {}),
            ["--model=gaussian-lds", f"--set=observations={name}"],
            100,
        )
        for name, family in OBSERVATION_FAMILIES.items()
    },
    "gpfa": Group(GPFA_FAMILIES, ["--model=gpfa"], 100),
    "slds": Group(SWITCHING_FAMILIES, ["--model=slds"], 100),
    "slds-poisson": Group(
        {"switching spikes": simulate_switching_spikes},
        ["--model=slds", "--set=observations=poisson"],
        100,
    ),
    "slds-levels": Group(LEVEL_FAMILIES, ["--model=slds"], 100),
    "slds-recurrent": Group(RECURRENT_FAMILIES, ["--model=slds", RECURRENT], 100),
    "hmm": Group(HMM_FAMILIES, ["--model=hmm"], 100),
    "hmm-lags": Group(AUTOREGRESSIVE_HMM_FAMILIES, ["--model=hmm", "--set=lags=1"], 100),
    "hmm-recurrent": Group(RECURRENT_HMM_FAMILIES, ["--model=hmm", "--set=lags=1", RECURRENT], 100),
    "allo-dynamics": Group(MOTION_FAMILIES, ["--model=allo-dynamics", "--trial-column=trial"], 100),
    "allo-keypoint-slds": Group(KEYPOINT_FAMILIES, KEYPOINT_ARGUMENTS, 100),
}


def run_selection(group: Group, family: str, strategy: str, seed: int) -> Document:
    """A selection with no options but its group's. `errors` holds each pick less the truth."""
    random = np.random.default_rng([seed, zlib.crc32(family.encode())])
    sample = group.families[family](random)
    with tempfile.TemporaryDirectory() as directory:
        file = save_sample(sample, Path(directory))
        result = run_latdim(
            "select", file, "--threads", 1, "--strategy", strategy, *group.arguments
        )
    picks = {**result["picks"], DEFAULT: result["selected"]}
    if DEFAULT in group.columns:
        picks |= {name: {"dim": dim} for name, dim in apply_published_rules(sample.y).items()}
    if MINKA in group.columns:
        picks[MINKA] = {"dim": peers.run_sklearn_mle(sample.y[0])[0]}
    errors = {
        name: (pick["dim"] - sample.dim, pick.get("states", 1) - sample.states)
        for name, pick in picks.items()
    }
    truth = {"dim": sample.dim, "states": sample.states}
    return {**result, "family": family, "data_seed": seed, "truth": truth, "errors": errors}


def format_row(name: str, columns: list[str], results: list[Document]) -> list[str]:
    counts = [
        sum(result["errors"].get(column) == (0, 0) for result in results) for column in columns
    ]
    counts.append(sum(max(result["errors"][columns[0]]) > 0 for result in results))
    return [name, *(f"{count / len(results):.1%}" for count in counts)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--group", choices=GROUPS, action="append")
    parser.add_argument("--family", action="append", help="only these families of the groups")
    parser.add_argument("--seeds", type=int, help="data sets for each family")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--strategy", default="sweep")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--keep", type=Path, help="write every selection to this JSON file")
    arguments = parser.parse_args()
    all_results: list[Document] = []
    for name in arguments.group or GROUPS:
        group = GROUPS[name]
        if not group.families:
            print(f"LATDIM_REAL_DATA is not set, so the group {name} is skipped.\n")
        if name == "ppca" and MINKA not in group.columns:
            print("scikit-learn is not installed, so it is skipped.\n")
        first_seed = arguments.first_seed
        seeds = range(first_seed, first_seed + (arguments.seeds or group.seed_count))
        with ThreadPoolExecutor(arguments.jobs) as pool:
            results = {
                family: list(
                    pool.map(partial(run_selection, group, family, arguments.strategy), seeds)
                )
                for family in group.families
                if family in (arguments.family or group.families)
            }
        pooled = [result for family_results in results.values() for result in family_results]
        if len(results) > 1:
            results["**all**"] = pooled
        if results:
            print_table(
                [f"Family ({name})", *group.columns, f"{group.columns[0]} too high"],
                [format_row(label, group.columns, rows) for label, rows in results.items()],
            )
        all_results += pooled
        if arguments.keep:
            arguments.keep.write_text(json.dumps(all_results))


if __name__ == "__main__":
    main()
