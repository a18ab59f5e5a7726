"""The tutorials run, give the results that they state, and write the figures that they show."""

import os

import nbclient
import nbformat
import pytest
from pages import FENCE, PAGES, TUTORIALS
from tutorials import (
    check_quoted_output,
    get_environment,
    list_figures,
    run_tutorial,
)

NOTEBOOK_TUTORIAL = "questionnaire"


@pytest.mark.parametrize("name", TUTORIALS)
def test_tutorial_runs_and_writes_its_figures(name, tmp_path):
    run_tutorial(TUTORIALS[name], tmp_path)
    figures = list_figures(TUTORIALS[name])
    assert figures
    for figure in figures:
        assert (tmp_path / "figures" / figure.name).exists(), figure.name


def test_the_index_lists_every_tutorial():
    index = PAGES["tutorials/README.md"].read_text()
    assert [name for name in TUTORIALS if f"({name}.md)" not in index] == []


def test_a_wrong_result_fails_the_tutorial(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\nprint(1 + 1)  # 3\n```\n")
    with pytest.raises(AssertionError, match="prints '2'"):
        run_tutorial(page, tmp_path)
    with pytest.raises(AssertionError, match="no line starts"):
        check_quoted_output("Latent dimension: 3", "Latent dimension: 2")


def test_a_tutorial_runs_as_a_notebook(tmp_path):
    prefixes = {"python": "", "sh": "%%bash\n"}
    cells = [
        nbformat.v4.new_code_cell(prefixes[language] + code)
        for language, code in FENCE.findall(TUTORIALS[NOTEBOOK_TUTORIAL].read_text())
        if language in prefixes
    ]
    cells.append(nbformat.v4.new_code_cell("selection"))
    notebook = nbformat.v4.new_notebook(cells=cells)
    environment = os.environ | get_environment() | {"IPYTHONDIR": str(tmp_path / "ipython")}
    environment.pop("MPLBACKEND", None)
    nbclient.NotebookClient(notebook, timeout=300).execute(cwd=tmp_path, env=environment)
    formats = {key for cell in cells for output in cell.outputs for key in output.get("data", {})}
    assert {"image/png", "text/html"} <= formats
