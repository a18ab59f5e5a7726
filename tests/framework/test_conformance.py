import json
import subprocess

import pytest
from paths import PROGRAM, TEST_PLUGINS
from systems import simulate_recording

BROKEN = TEST_PLUGINS / "broken"
LISTED = json.loads(subprocess.check_output([PROGRAM, "plugins", "list", "--json", "-"]))


def list_failed_checks(latdim, file, *arguments):
    done = latdim.run("plugins", "check", file, *arguments, "--json", "-")
    checks = json.loads(done.stdout)["checks"]
    failed = {check["name"]: check["detail"] for check in checks if check["status"] == "failed"}
    assert done.returncode == (1 if failed else 0)
    return failed


@pytest.mark.parametrize("plugin", LISTED["models"] + LISTED["criteria"], ids=lambda p: p["name"])
def test_every_built_in_plugin_conforms(latdim, plugin):
    assert list_failed_checks(latdim, plugin["file"]) == {}


def test_a_sound_model_passes_every_check_whatever_it_prints(latdim):
    checks = latdim("plugins", "check", BROKEN / "model.so", "--set", "fault=chatter")["checks"]
    assert [check["status"] for check in checks] == ["passed"] * 10


@pytest.mark.parametrize(
    ("fault", "check", "expected_text", "others"),
    [
        ("crash", "fitting", "Segmentation fault", []),
        ("exit", "fitting", "ended the process", []),
        ("nan", "fitting", "at dim 3, states 1: step 1 gave no finite", []),
        ("uncountable", "fitting", "no count", []),
        ("falls", "monotone", "step 7 took the objective", []),
        ("stale", "likelihood", "the parameters that it writes score", []),
        ("forgets", "round trip", "params/steps was written as 2", []),
        ("unseeded", "determinism", "one seed differ", ["concurrency"]),
        ("shared", "concurrency", "share some state", []),
        ("rows", "arrays", "999 rows for 1000 steps", []),
        (
            "overcount",
            "parameter count",
            "gives 32 at dim 2, states 1, but the likelihood changes in 31",
            [],
        ),
        ("undercount", "parameter count", "at least 14 directions", ["recovery"]),
        ("simulation", "recovery", "`simulate` and `score` disagree", []),
    ],
)
def test_a_broken_model_fails_for_its_own_fault(
    latdim, monkeypatch, fault, check, expected_text, others
):
    for sanitizer in ("ASAN_OPTIONS", "TSAN_OPTIONS"):
        monkeypatch.setenv(sanitizer, "handle_segv=0")
    failed = list_failed_checks(latdim, BROKEN / "model.so", "--set", f"fault={fault}")
    assert expected_text in failed.pop(check)
    assert set(failed) <= set(others)


def test_a_hang_is_a_finding(latdim):
    failed = list_failed_checks(latdim, BROKEN / "model.so", "--set", "fault=hang", "--timeout", 2)
    assert "hung" in failed["fitting"]


@pytest.mark.parametrize(
    ("flaw", "check"), [("short", "scores"), ("backwards", "direction"), ("drifts", "purity")]
)
def test_a_broken_criterion_fails_for_its_own_fault(latdim, flaw, check):
    assert list(list_failed_checks(latdim, BROKEN / "criterion.so", "--set", f"flaw={flaw}")) == [
        check
    ]


def test_a_file_that_cannot_be_loaded_fails_the_first_check(latdim):
    assert "ABI version 2" in list_failed_checks(latdim, TEST_PLUGINS / "wrong_abi.so")["loading"]
    assert "does not export" in list_failed_checks(latdim, TEST_PLUGINS / "no_entry.so")["loading"]
    assert "not a file" in latdim.read_input_error("plugins", "check", "absent.so")
    assert "'fault'" in latdim.read_input_error(
        "plugins", "check", BROKEN / "model.so", "--set", "falt=1"
    )


@pytest.mark.parametrize(("fault", "dim"), [("nan", 3), ("uncountable", 1)])
def test_a_fault_at_one_size_fails_only_that_candidate(latdim, fault, dim):
    select = [
        "select",
        simulate_recording(dim=2, channels=8),
        "--model",
        "broken",
        "--plugin-path",
        BROKEN,
        # Otherwise only the candidates beside the best one get a second start.
        "--starts=2",
    ]
    sound = latdim(*select, "--by", "bic")
    result = latdim(*select, "--by", "bic", "--set", f"fault={fault}")
    assert result["candidates"].pop(dim)["log_likelihood"] is None
    del sound["candidates"][dim]
    assert [c["scores"]["bic"] for c in result["candidates"]] == [
        c["scores"]["bic"] for c in sound["candidates"]
    ]
    assert result["selected"]["dim"] == 2


def test_a_model_without_warm_starts_is_not_resumed_at_another_size(latdim):
    fit = [
        "fit",
        latdim.save_argument(simulate_recording()),
        "--model",
        "broken",
        "--plugin-path",
        BROKEN,
    ]
    latdim(*fit, "--dim", 1, "--save-model", "m.json")
    assert "change the dimension" in latdim.read_input_error(*fit, "--from", "m.json", "--dim", 2)
