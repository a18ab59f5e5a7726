"""Runs a tutorial. As a script, it rewrites the figures of the named tutorials, or of all."""

import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from pages import FENCE, TUTORIALS
from paths import PROGRAM

CHECKED_PRINT = re.compile(r"^print\((.*)\)  # (.*)$", re.MULTILINE)


def get_environment() -> dict[str, str]:
    """The variables with which a tutorial finds the build under test."""
    python_path = [os.path.abspath(entry) for entry in sys.path]
    return {
        "PATH": os.pathsep.join([os.path.abspath(Path(PROGRAM).parent), os.environ["PATH"]]),
        "PYTHONPATH": os.pathsep.join(python_path),
    }


def list_figures(page: Path) -> list[Path]:
    return [page.parent / path for path in re.findall(r"!\[.*\]\((.*)\)", page.read_text())]


def check_printed_value(expected: str, *values: object) -> None:
    printed = " ".join(map(str, values))
    assert printed == expected, f"the page says {expected!r}, but the code prints {printed!r}"


def run_python_block(code: str, namespace: dict[str, object]) -> None:
    """Each line `print(EXPRESSION)  # VALUE` must print VALUE."""
    code = CHECKED_PRINT.sub(lambda line: f"check_printed_value({line[2]!r}, {line[1]})", code)
    with contextlib.redirect_stdout(io.StringIO()):
        exec(code, namespace)


def run_shell_block(code: str) -> str:
    process = subprocess.run(
        ["bash", "-ec", code], capture_output=True, text=True, env=os.environ | get_environment()
    )
    assert process.returncode == 0, f"{code}\n{process.stderr}"
    return process.stdout


def check_quoted_output(quotation: str, output: str) -> None:
    """Each quoted line must start a line of `output`, apart from the widths of spaces."""
    lines = [" ".join(line.split()) for line in output.splitlines()]
    for quoted in (" ".join(line.split()) for line in quotation.splitlines()):
        is_found = quoted == "..." or any(line.startswith(quoted) for line in lines)
        assert is_found, f"no line starts with {quoted!r} in:\n{output}"


def run_tutorial(page: Path, directory: Path) -> None:
    """Runs the blocks of `page` in order, with `directory` as the working directory."""
    os.environ["MPLBACKEND"] = "Agg"
    sys.path[:] = map(os.path.abspath, sys.path)
    namespace: dict[str, object] = {"check_printed_value": check_printed_value}
    output = ""
    with contextlib.chdir(directory):
        for language, code in FENCE.findall(page.read_text()):
            if language == "python":
                run_python_block(code, namespace)
            elif language == "sh":
                output = run_shell_block(code)
            elif language == "text":
                check_quoted_output(code, output)


def regenerate_figures(page: Path) -> None:
    with tempfile.TemporaryDirectory() as directory:
        run_tutorial(page, Path(directory))
        for figure in list_figures(page):
            figure.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(Path(directory, "figures", figure.name), figure)


if __name__ == "__main__":
    for name in sys.argv[1:] or TUTORIALS:
        regenerate_figures(TUTORIALS[name])
