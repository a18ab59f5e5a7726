import gzip
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
from pages import PAGES, find_code_blocks
from scipy.io import savemat
from systems import simulate_recording


def write_tables(directory):
    for name in ("build", "sessions"):
        (directory / name).mkdir()
    y = simulate_recording(60, dim=1, channels=3)
    names = "build/demo sessions/a sessions/b recording plain fred_md gesture y new a b"
    for name in names.split():
        np.savetxt(directory / f"{name}.csv", y, delimiter=",")
    (directory / "big.csv.gz").write_bytes(gzip.compress((directory / "y.csv").read_bytes()))
    for name in ("plant.dat", "dryer.dat"):
        np.savetxt(directory / name, y)
    for day in (1, 2):
        np.savetxt(
            directory / f"day{day}.csv",
            simulate_recording(40, day, dim=1, channels=18),
            delimiter=",",
        )
    (directory / "study.json").write_text(*find_code_blocks(PAGES["comparing.md"], "json"))


def write_spikes(directory, random):
    trials = np.zeros(8, [("data", object), ("condition", object)])
    for number in range(len(trials)):
        trials[number] = random.poisson(0.05, (3, 400)).astype(float), f"reach{number % 2 + 1}"
    savemat(directory / "reaching.mat", {"D": trials})
    sorted_spikes = directory / "kilosort_folder"
    sorted_spikes.mkdir()
    np.save(sorted_spikes / "spike_times.npy", np.sort(random.integers(30_000, size=150)))
    np.save(sorted_spikes / "spike_clusters.npy", random.integers(3, size=150))


def write_poses(directory, random):
    path = random.standard_normal((60, 1, 2)).cumsum(axis=0)
    pose = path + np.array([[9, 0], [-9, 0]]) + 0.3 * random.standard_normal((60, 2, 2))
    names = ["Snout_x", "Snout_y", "Tail_x", "Tail_y"]
    pd.DataFrame(pose.reshape(60, 4), columns=names).to_csv(directory / "mouse.csv", index=False)
    with h5py.File(directory / "flies.h5", "w") as file:
        file["node_names"] = [b"head", b"abdomen"]
        file["tracks"] = pose.T[None]


@pytest.fixture(scope="session")
def example_files(tmp_path_factory):
    """A small file for each that the examples name."""
    directory, random = tmp_path_factory.mktemp("examples"), np.random.default_rng(0)
    write_tables(directory)
    write_spikes(directory, random)
    write_poses(directory, random)
    return directory


@pytest.fixture
def example_directory(example_files, tmp_path, monkeypatch):
    shutil.copytree(example_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
