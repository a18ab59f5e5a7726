"""Models that release 0.1 saved keep their likelihood and all their settings."""

import json
from pathlib import Path

import pytest

RELEASE = Path(__file__).parent / "release_0.1"
EXPECTED = json.loads((RELEASE / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_saved_model_scores_as_it_did(latdim, name):
    result = latdim("infer", RELEASE / f"{name}.json", RELEASE / EXPECTED[name]["data"])
    assert result["log_likelihood"] == pytest.approx(EXPECTED[name]["log_likelihood"], abs=0.05)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_saved_model_resumes_with_its_settings(latdim, name):
    model, data = RELEASE / f"{name}.json", RELEASE / EXPECTED[name]["data"]
    latdim("fit", data, "--from", model, "--max-iter", 2, "--save-model", "resumed.json")
    saved = json.loads(model.read_text())
    resumed = json.loads((latdim.directory / "resumed.json").read_text())
    # A resumed fit takes its columns from the model, so it no longer records "all".
    saved.get("preparation", {}).pop("all_columns", None)
    for key in ("model", "preparation", "channels", "time_step"):
        assert resumed.get(key) == saved.get(key)
    assert saved["params"].keys() <= resumed["params"].keys()
    assert saved.get("options", {}).items() <= resumed.get("options", {}).items()
