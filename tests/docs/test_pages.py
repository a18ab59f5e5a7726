"""The manual's commands run, and the flags and links that it names exist."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from pages import FENCE, PAGES, TUTORIALS, find_code_blocks, find_commands
from paths import PROGRAM
from systems import simulate_recording

# The commands that create the files which a page assumes.
SETUP_COMMANDS = {
    "models.md": ["latdim fit y.csv --dim 1 --save-model start.json"],
    "behaviour.md": [
        f"latdim fit mouse.csv --front Snout --back Tail --dim 1 --states 1 --save-model {name}"
        for name in ("a.json", "b.json", "c.json")
    ],
}
# The installation's tests and the Python package's run these, and test_tutorials.py the tutorials.
PLUGIN_PAGES = ("writing-plugins.md", "python-plugins.md")
REFERENCE_PAGES = [
    name
    for name, page in PAGES.items()
    if name not in PLUGIN_PAGES and page not in TUTORIALS.values()
]


@pytest.mark.usefixtures("example_directory")
@pytest.mark.parametrize("name", [name for name in REFERENCE_PAGES if find_commands(PAGES[name])])
def test_example_commands_succeed(name, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(PROGRAM).parent), prepend=os.pathsep)
    for line in SETUP_COMMANDS.get(name, []) + find_commands(PAGES[name]):
        process = subprocess.run(["bash", "-c", line], capture_output=True, text=True)
        assert process.returncode == 0, f"{line}\n{process.stderr}"


def test_the_saved_model_loads(latdim):
    (latdim.directory / "m.json").write_text(find_code_blocks(PAGES["results.md"], "json")[0])
    assert latdim("infer", "m.json", simulate_recording(20, channels=2))["log_likelihood"] < 0


def test_documented_flags_exist(latdim):
    tasks = [
        "compare",
        "select",
        "fit",
        "infer",
        "simulate",
        "rank",
        "plugins new",
        "plugins check",
    ]
    flags = {
        f for task in tasks for f in latdim.read_output("__complete", *task.split(), "--").split()
    }
    # The benchmarks and the paper's experiments are programs with flags of their own.
    for name in PAGES.keys() - {"benchmarks.md", "paper.md"}:
        assert set(re.findall(r"`(--[a-z-]+)", PAGES[name].read_text())) <= flags, name


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", PAGES)
def test_links_resolve(name):
    page = PAGES[name]
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in list_anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"^\| \[.*\]\(docs/(.*)\)", PAGES["README.md"].read_text(), re.M))
    assert listed >= {name for name in PAGES if PAGES[name].parent.name == "docs"}
