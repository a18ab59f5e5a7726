"""--figures, --full and --methods."""

from xml.etree import ElementTree

import pytest
from systems import simulate_recording

LDS = ["--model", "gaussian-lds", "--set", "noise=diagonal"]


@pytest.mark.parametrize(
    ("arguments", "expected_names"),
    [
        (["select", "--dims", "2:4"], {"evidence", "criteria", "poles", "latent_paths"}),
        (["fit", "--dim", 3], {"convergence", "poles", "latent_paths"}),
        (["compare", "--dims", "2:4"], {"picks", "01-array0_npy-evidence"}),
    ],
)
def test_each_plot_is_written_at_a_column_width(latdim, arguments, expected_names):
    latdim.read_output(*arguments, simulate_recording(150), *LDS, "--figures", "plots")
    paths = list((latdim.directory / "plots").glob("*.svg"))
    assert {path.stem for path in paths} >= expected_names
    for path in paths:
        svg = ElementTree.parse(path).getroot()
        assert svg.get("width") in {"85mm", "175mm"}
        points_per_unit = (
            float(svg.get("width")[:-2]) / float(svg.get("viewBox").split()[2]) / 0.3528
        )
        font_sizes = {float(e.get("font-size")) for e in svg.iter() if e.get("font-size")}
        assert min(font_sizes) * points_per_unit > 6.95


def test_an_edited_figure_is_not_replaced(latdim):
    command = ["select", latdim.save_argument(simulate_recording(100)), "--model", "ppca"]
    for _ in range(2):
        latdim.read_output(*command, "--figures", "plots/")
    path = latdim.directory / "plots" / "evidence.svg"
    edited = path.read_text().replace("Latent dimension", "Factors")
    path.write_text(edited)
    process = latdim.run(*command, "--figures", "plots")
    assert process.returncode == 2
    assert "evidence.svg" in process.stderr
    assert path.read_text() == edited


def test_an_unusable_directory_is_rejected_before_the_work(latdim):
    data = latdim.save_argument(simulate_recording(100))
    assert "is a file" in latdim.read_input_error("select", data, "--figures", data)
    assert "no directory" in latdim.read_input_error("select", data, "--figures", "absent/plots")


def test_the_default_text_fits_a_screen_and_full_has_every_candidate(latdim):
    command = ["select", simulate_recording(200, channels=60), "--model", "ppca", "--dims", "0:50"]
    lines = latdim.read_output(*command).splitlines()
    assert len(lines) <= 30
    assert max(map(len, lines)) <= 100
    first_words = {
        line.split()[0] for line in latdim.read_output(*command, "--full").splitlines() if line
    }
    assert first_words >= set(map(str, range(51)))


def test_the_methods_paragraph_describes_the_run(latdim):
    command = ["select", simulate_recording(200), *LDS, "--dims", "1:5", "--by", "bic"]
    command += ["--transform", "zscore", "--seed", 7]
    result = latdim(*command)
    for phrase in (
        "200 samples of 6 channels",
        "standardised each channel",
        "linear dynamical system",
        "latent dimensions from 1 to 5",
        "(Schwarz, 1978)",
        f"selected dimension {result['selected']['dim']}",
        f"latdim {result['run']['version']}",
        "seed 7",
    ):
        assert phrase in result["methods"]
    assert {"Schwarz", "Shumway"} <= {text.split(",")[0] for text in result["references"]}
    assert result["methods"] in latdim.read_output(*command, "--methods")


def test_every_criterion_describes_its_method(latdim):
    plugins = latdim("plugins", "list")
    assert [p["name"] for p in plugins["criteria"] if "methods" not in p] == []
