import json
import subprocess
import sys

import pytest
from paths import ROOT

sys.path.append(str(ROOT / "drivers" / "packaging"))


@pytest.fixture
def check_main_job(tmp_path):
    """Simulates three dimensions and selects them, through the `latdim` that `command` starts."""

    def check(*command):
        def run_latdim(*arguments):
            return subprocess.check_output([*command, *arguments], cwd=tmp_path, text=True)

        model = ROOT / "drivers" / "examples" / "three_dimensions.json"
        (tmp_path / "model.json").write_text(model.read_text())
        run_latdim("simulate", "model.json", "--steps=1000", "--out=y.csv")
        result = json.loads(run_latdim("select", "y.csv", "--report=report.html", "--json=-"))
        assert result["selected"]["dim"] == 3
        assert "<svg" in (tmp_path / "report.html").read_text()

    return check
