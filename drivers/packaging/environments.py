"""The conda-forge environments in which the wheels are built and tested."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD_DIRECTORY = ROOT / "build-wheel"
GLIBC_VERSION = "2.28"
SYSROOT = "x86_64-conda-linux-gnu/sysroot"


def run_command(*command: object, variables: Mapping[str, object] | None = None) -> None:
    """Runs `command` with further environment `variables`, and raises if it fails."""
    additions = {name: str(value) for name, value in (variables or {}).items()}
    subprocess.run([str(part) for part in command], env=os.environ | additions, check=True)


def create_environment(name: str, packages: Sequence[str]) -> Path:
    """Returns the prefix of an environment, which is reused while `packages` stay the same."""
    prefix = BUILD_DIRECTORY / "environments" / name
    record = prefix / "packages.txt"
    if not record.exists() or record.read_text().split() != list(packages):
        shutil.rmtree(prefix, ignore_errors=True)
        options = ["--quiet", "--yes", "--override-channels", "--channel=conda-forge"]
        run_command(
            *["micromamba", "create", *options, "--prefix", prefix, *packages],
            variables={"CONDA_OVERRIDE_GLIBC": GLIBC_VERSION},
        )
        record.write_text("\n".join(packages))
    return prefix
