import json
import re
import shutil
import subprocess
import sys
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest
from paths import PROGRAM, ROOT
from systems import simulate_recording

SVG = "{http://www.w3.org/2000/svg}"
MARKUP_NAME = "<img src=x onerror=document.title=1>&'"

# Runs after the page's own script: clicks every button, and reports the rendered layout.
INSPECTION_SCRIPT = """<script>
const saved = [];
URL.createObjectURL = (blob) => { saved.push({blob}); return "#"; };
HTMLAnchorElement.prototype.click = function () { saved.at(-1).name = this.download; };
document.querySelectorAll("details").forEach((part) => part.open = true);
document.querySelectorAll("button").forEach((button) => button.click());
const outside = [...document.querySelectorAll("svg text")].filter((text) => {
  const a = text.getBoundingClientRect(), b = text.closest("svg").getBoundingClientRect();
  return a.left < b.left - 1 || a.right > b.right + 1
      || a.top < b.top - 1 || a.bottom > b.bottom + 1;
}).map((text) => text.textContent);
Promise.all(saved.map(async ({name, blob}) => [name, await blob.text()])).then((files) => {
  document.body.textContent = JSON.stringify({
    files: Object.fromEntries(files), outside, text: document.body.innerText,
    images: document.images.length, fetched: performance.getEntriesByType("resource").length,
    overflows: document.documentElement.scrollWidth > innerWidth});
});
</script>"""


def inspect_in_browser(page):
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    instrumented = page.with_name("instrumented.html")
    instrumented.write_text(page.read_text().replace("</body>", INSPECTION_SCRIPT + "</body>"))
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += [
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--window-size=1100,900",
    ]
    flags += [f"--user-data-dir={page.parent / 'profile'}", "--virtual-time-budget=20000"]
    command = ["chromium", *flags, "--dump-dom", instrumented.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    page_state = json.loads(unescape(re.search("<body>(.*?)\\s*</body>", dom, re.DOTALL)[1]))
    assert (
        page_state["outside"],
        page_state["images"],
        page_state["fetched"],
        page_state["overflows"],
    ) == (
        [],
        0,
        0,
        False,
    )
    return page_state


def get_labels(svg, kind):
    return {text.text for text in svg.iter(SVG + "text") if text.get("class") == kind}


def parse_figures(page):
    svgs = map(ElementTree.fromstring, re.findall("<svg.*?</svg>", page.read_text()))
    return {svg[0].text: svg for svg in svgs}


def parse_curves(svg, color):
    """The negated pixel y coordinates of each line with this `color`."""
    paths = [p.get("d") for p in svg.iter(SVG + "path") if p.get("stroke") == color]
    lines = [-np.array(re.findall(r"[ML][\d.]+ ([\d.]+)", path), float) for path in paths]
    return [line for line in lines if len(line) > 50]


def test_a_selection_page_renders_and_saves_its_figures(latdim):
    name = MARKUP_NAME + ".csv"
    header = ",".join(["<b>x</b>", "{{y}}", "]]>", "é&amp;"])
    np.savetxt(
        latdim.directory / name,
        simulate_recording(channels=4),
        delimiter=",",
        header=header,
        comments="",
    )
    arguments = ["--strategy", "annihilate", "--dims", "0:6", "--seed", 7, "--report", "r.html"]
    latdim.read_output("select", name, "--model", "gaussian-lds", *arguments)
    page_state = inspect_in_browser(latdim.directory / "r.html")
    assert page_state["text"].split("\n\n")[:2] == [name, "Latent dimension: 3 (by edge)"]
    data_hash = latdim("compare", name, "--dims", 0)["results"][0]["data_hash"]
    for fact in ("--seed 7 --report r.html", "latdim 0.", "Seed\n7", data_hash):
        assert fact in page_state["text"]

    saved = {name: ElementTree.fromstring(text) for name, text in page_state["files"].items()}
    assert set(saved) >= {
        "evidence.svg",
        "criteria.svg",
        "likelihood.svg",
        "annihilation_path.svg",
        "variance_explained.svg",
        "poles.svg",
        "residual_correlation.svg",
        "latent_paths.svg",
        "data_and_prediction.svg",
        "data_and_generated_sequences.svg",
    }
    assert all(get_labels(svg, "x-label") and get_labels(svg, "y-label") for svg in saved.values())
    assert get_labels(saved["data_and_prediction.svg"], "y-label") == set(header.split(","))
    assert page_state["files"]["criteria.svg"].count('class="pick"') == 6


def test_a_comparison_page_renders_and_saves_its_figures(latdim):
    entries = [
        {
            "name": f"{MARKUP_NAME} {dim}",
            "data": latdim.save_argument(simulate_recording(200, dim=dim)),
            "true_dim": dim,
        }
        for dim in (2, 3)
    ]
    (latdim.directory / "m.json").write_text(json.dumps(entries))
    arguments = ["--model", "gaussian-lds", "--dims", "1:4", "--fractions", 50]
    latdim.read_output("compare", "m.json", *arguments, "--report", "r.html")
    page_state = inspect_in_browser(latdim.directory / "r.html")
    assert "Latent dimension: 2 to 3 in 2 data sets" in page_state["text"][:60]
    assert MARKUP_NAME in page_state["text"]
    assert {"hit_rates.svg", "agreement.svg", "latent_paths.svg"} < set(page_state["files"])
    assert sum(name.startswith("trend") for name in page_state["files"]) == 2


def test_predictions_do_not_use_the_predicted_value(latdim):
    def compute_correlations(y):
        latdim.read_output(
            "select", y, "--dims", 3, "--set", "noise=diagonal", "--report", "r.html"
        )
        svg = parse_figures(latdim.directory / "r.html")["Data and prediction"]
        pairs = zip(parse_curves(svg, "#1a1a1a"), parse_curves(svg, "#d55e00"), strict=True)
        return [np.corrcoef(data, predicted)[0, 1] for data, predicted in pairs]

    assert min(compute_correlations(simulate_recording())) > 0.7
    assert max(compute_correlations(np.random.default_rng(0).standard_normal((400, 6)))) < 0.4


def test_a_million_steps_give_a_small_page(latdim):
    y = np.tile(simulate_recording(1000, dim=2, channels=3), (1000, 1))
    latdim.read_output("select", y, "--dims", "1:2", "--max-iter", 3, "--report", "r.html")
    page = latdim.directory / "r.html"
    assert page.stat().st_size < 2e6
    assert "The first 400 of 1000000 steps" in page.read_text()


def test_many_data_sets_give_a_small_page(latdim):
    file = latdim.save_argument(simulate_recording(100))
    entries = [{"name": f"number {i}", "data": file} for i in range(150)]
    (latdim.directory / "m.json").write_text(json.dumps(entries))
    latdim.read_output("compare", "m.json", "--model", "ppca", "--report", "r.html")
    page = latdim.directory / "r.html"
    assert page.stat().st_size < 2e6
    assert "of 150 selections are shown in detail" in page.read_text()
    assert "number 149" in page.read_text()


def test_the_papers_experiments_run(latdim):
    script = ROOT / "drivers" / "examples" / "paper" / "experiments.py"
    arguments = ["--latdim", PROGRAM, "--seeds", "2", "--only", "1", "--out", latdim.directory]
    process = subprocess.run(
        [sys.executable, "-B", script, *arguments], capture_output=True, text=True
    )
    rates = json.loads((latdim.directory / "order-4.json").read_text())["hit_rates"]
    hits = next(rate["hits"] for rate in rates if rate["criterion"] == "mdl")
    assert re.search(f"mdl +median .*; 4 in {hits} of 2 runs", process.stdout), process.stderr
