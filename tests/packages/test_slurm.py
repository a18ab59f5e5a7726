"""The manual's SLURM example, on a one-node cluster that the test starts on this machine."""

import csv
import getpass
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest
from paths import BUILD, ROOT
from systems import simulate_recording

TIMEOUT_SECONDS = 120
# The node declares more cores and memory than it has, so that the example runs unchanged.
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={directory}/munge.socket
StateSaveLocation={directory}
SlurmdSpoolDir={directory}
SlurmctldPidFile={directory}/slurmctld.pid
SlurmdPidFile={directory}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName={host} NodeAddr=127.0.0.1 CPUs=16 RealMemory=64000
PartitionName=cpu Nodes={host} State=UP
"""


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@pytest.fixture
def slurm_environment(tmp_path_factory):
    directory = tmp_path_factory.mktemp("slurm")
    (directory / "slurm.conf").write_text(
        CONFIGURATION.format(
            host=socket.gethostname().split(".")[0],
            ports=[find_free_port(), find_free_port()],
            user=getpass.getuser(),
            directory=directory,
        )
    )
    (directory / "munge.key").write_bytes(os.urandom(64))
    environment = os.environ | {"SLURM_CONF": str(directory / "slurm.conf")}

    def read_output(*command):
        return subprocess.run(command, env=environment, capture_output=True, text=True).stdout

    with ExitStack() as daemons:

        def start_daemon(name, *arguments):
            process = subprocess.Popen([f"/usr/sbin/{name}", *arguments], env=environment)
            daemons.enter_context(process)
            daemons.callback(process.terminate)

        start_daemon(
            *["munged", "--foreground", "--force", f"--socket={directory}/munge.socket"],
            *[f"--{kind}-file={directory}/munge.{kind}" for kind in ("key", "pid", "seed")],
        )
        wait_until((directory / "munge.socket").exists)
        start_daemon("slurmctld", "-D")
        start_daemon("slurmd", "-D")
        wait_until(lambda: read_output("sinfo", "--noheader", "--format=%T") == "idle\n")
        yield environment
        read_output("scancel", "--me")
        wait_until(lambda: read_output("squeue", "--noheader") == "")


def test_the_documented_example_selects_every_session(slurm_environment, tmp_path):
    page = (ROOT / "docs" / "python.md").read_text()
    (example,) = re.findall(r"```python\n([^`]*SLURMCluster[^`]*)```", page)
    selection = 'latdim.select("sessions/day0.npy", model="gaussian-lds", executor=client)'
    (tmp_path / "example.py").write_text(f"{example}        assert {selection}.dim == 3\n")
    (tmp_path / "sessions").mkdir()
    for seed in range(3):
        np.save(tmp_path / "sessions" / f"day{seed}.npy", simulate_recording(seed=seed))
    environment = slurm_environment | {"PYTHONPATH": str(BUILD / "python")}
    command = [sys.executable, "-B", "example.py"]
    subprocess.run(command, cwd=tmp_path, env=environment, timeout=TIMEOUT_SECONDS, check=True)
    with (tmp_path / "picks.csv").open() as file:
        assert [row["dim"] for row in csv.DictReader(file)] == ["3"] * 3
    assert list(tmp_path.glob("slurm-*.out"))
