"""Installs from git, the sdist and the Debian package, which each need a build of their own."""

import subprocess
import sys

import pytest
from paths import ROOT


@pytest.mark.parametrize("origin", ["git", "sdist"])
def test_pip_builds_and_installs_the_source(origin, tmp_path, check_main_job):
    source = f"git+file://{ROOT}" if origin == "git" else next((ROOT / "dist").glob("*.tar.gz"))
    programs = tmp_path / "venv" / "bin"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "pip", "install", "--quiet", source], cwd=tmp_path, check=True)
    check_main_job(programs / "latdim")


def test_debian_package_installs_and_runs(tmp_path, check_main_job):
    (package,) = (ROOT / "build-portable").glob("latdim_*.deb")
    # apt resolves the dependencies, and the files are unpacked without changing this machine.
    plan = subprocess.check_output(["apt-get", "install", "--simulate", package], text=True)
    assert "Inst latdim " in plan
    subprocess.run(["dpkg-deb", "--extract", package, tmp_path / "root"], check=True)
    check_main_job(tmp_path / "root" / "usr" / "bin" / "latdim")
