"""Generates the Python signatures and docs/options.md from the program's option schema.

Run it as `./dev generate`. In a template, these lines are replaced:

    @keywords COMMAND -NAME +NAME   The command's options as keywords, less and plus those named.
    @parameters                     The documentation of the preceding keywords.
    @data                           The documentation of the `data` parameter.
    @tables                         A Markdown table for each group of options.
"""

import itertools
import json
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any, NamedTuple

Option = dict[str, Any]

DIRECTORY = Path(__file__).resolve().parent
OUTPUT_PATHS = [
    DIRECTORY / "latdim" / "_functions.py",
    DIRECTORY / "latdim" / "_model_methods.py",
    DIRECTORY.parents[1] / "docs" / "options.md",
]
LINE_LENGTH = 100
# These choose what the command line prints, so they are no keywords.
PRINTING_OPTIONS = {"full", "methods"}

# By the option's name, by its type and value name, or by its type alone.
ANNOTATIONS = {
    "model": "ModelArgument",
    "by": "CriterionArgument",
    "criteria": "CriterionArgument | Sequence[CriterionArgument]",
    "inputs": "Columns | ArrayLike",
    "state_inputs": "Columns | ArrayLike",
    "obs_inputs": "Columns | ArrayLike",
    "missing": "str | float | Sequence[str | float]",
    "rows": "SizeRange",
    "validate": "PathLike | ArrayLike",
    "text COLUMN": "int | str",
    "text DIR": "PathLike",
    "text FILE": "PathLike",
    "text list COLUMNS": "Columns",
    "text list DIR": "Paths",
    "text list FILE": "Paths",
    "switch": "bool",
    "integer": "int",
    "number": "float",
    "text": "str",
    "range": "SizeRange",
    "size": "int | str",
    "text list": "Names",
    "number list": "float | Sequence[float]",
    "object": "Mapping[str, Any]",
}


# What an option takes in Python beyond what it takes on the command line.
PYTHON_HELP = {
    "model": "Besides a name, it takes a ModelPlugin class, or an estimator with n_components, fit "
    "and score",
    "by": "Besides a name, it takes a function that scores a FittedCandidate; lower is better",
    "criteria": "Each is a name or a function",
    "validate": "It also takes an array or a DataFrame with the same columns as the data",
}


class Keyword(NamedTuple):
    name: str
    declaration: str
    help: str


DATA = Keyword(
    "data", "", "An array, a masked array, a DataFrame or a path, or a list of those as trials"
)
PYTHON_KEYWORDS = [
    Keyword("labels", "Iterable[object] | None = None", "A condition for each trial"),
    Keyword(
        "progress",
        "Progress = None",
        "Whether to draw a progress bar, or a function of the numbers of finished and planned fits "
        "(default: a bar in terminals and notebooks)",
    ),
    Keyword(
        "executor", "Any = None", "A Dask client or a concurrent.futures executor to run the work"
    ),
]


def make_keyword(option: Option) -> Keyword:
    keys = option["name"], f"{option['type']} {option['value_name']}", option["type"]
    annotation = next(ANNOTATIONS[key] for key in keys if key in ANNOTATIONS)
    default = repr(option["default"]).replace("'", '"')
    optional = " | None" if option["default"] is None else ""
    help_text = option["help"].split("; on the command line")[0]
    if "|" in option["value_name"]:
        help_text += ". One of: " + option["value_name"].replace("|", ", ")
    if option["name"] in PYTHON_HELP:
        help_text += ". " + PYTHON_HELP[option["name"]]
    return Keyword(option["name"], f"{annotation}{optional} = {default}", help_text)


def list_keywords(schema: list[Option], command: str, *changes: str) -> list[Keyword]:
    return [
        make_keyword(option)
        for option in schema
        if command.replace("_", " ") in option["commands"] and f"-{option['name']}" not in changes
        if option["name"] not in PRINTING_OPTIONS
    ] + [keyword for keyword in PYTHON_KEYWORDS if f"+{keyword.name}" in changes]


def format_parameter(keyword: Keyword, indent: str) -> list[str]:
    lines = textwrap.wrap(keyword.help + ".", LINE_LENGTH - len(indent) - 4)
    return [indent + keyword.name, *(f"{indent}    {line}" for line in lines)]


def format_tables(schema: list[Option]) -> list[str]:
    lines = []
    for group, members in itertools.groupby(schema, lambda option: option["group"]):
        options = list(members)
        common_commands = options[0]["commands"]
        is_uniform = all(option["commands"] == common_commands for option in options)
        lines += ["", f"## {group}", ""]
        if is_uniform:
            lines += [f"These apply to: {', '.join(common_commands)}.", ""]
        rows = [["Option", "Type", "Meaning", "Applies to"], ["---"] * 4]
        for option in options:
            usage = f"{option['flag']} {option['value_name']}".strip().replace("|", r"\|")
            rows.append(
                [f"`{usage}`", option["type"], option["help"], ", ".join(option["commands"])]
            )
        lines += ["| " + " | ".join(row[: 3 if is_uniform else 4]) + " |" for row in rows]
    return lines[1:]


def render_template(output_path: Path, schema: list[Option]) -> str:
    template = DIRECTORY / "templates" / f"{output_path.name}.in"
    notice = f"Generated from {template.relative_to(DIRECTORY.parents[1])} by ./dev generate."
    lines = [f"# {notice}" if output_path.suffix == ".py" else f"<!-- {notice} -->"]
    keywords: list[Keyword] = []
    for line in template.read_text().splitlines():
        indent = re.sub(r"\S.*", "", line)
        match line.split():
            case ["@keywords", command, *changes]:
                keywords = list_keywords(schema, command, *changes)
                lines += [f"{indent}{keyword.name}: {keyword.declaration}," for keyword in keywords]
            case ["@parameters"]:
                lines += [
                    text for keyword in keywords for text in format_parameter(keyword, indent)
                ]
            case ["@data"]:
                lines += format_parameter(DATA, indent)
            case ["@tables"]:
                lines += format_tables(schema)
            case _:
                lines.append(line)
    return "\n".join(lines) + "\n"


def generate_files(program: str) -> dict[Path, str]:
    schema = json.loads(subprocess.check_output([program, "__schema"]))
    return {path: render_template(path, schema) for path in OUTPUT_PATHS}


if __name__ == "__main__":
    for path, text in generate_files(sys.argv[1]).items():
        path.write_text(text)
