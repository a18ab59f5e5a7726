"""The manual's pages, and the examples in them."""

import re
from pathlib import Path

from paths import ROOT

DOCS = ROOT / "docs"
PAGES = {"README.md": ROOT / "README.md"} | {
    str(page.relative_to(DOCS)): page for page in sorted(DOCS.rglob("*.md"))
}
TUTORIALS = {
    page.stem: page for page in sorted(DOCS.glob("tutorials/*.md")) if page.stem != "README"
}
# A block whose language is followed by `no-run` is shown and not run.
FENCE = re.compile(r"^```([\w -]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def find_code_blocks(page: Path, *languages: str) -> list[str]:
    return [code for language, code in FENCE.findall(page.read_text()) if language in languages]


def find_commands(page: Path) -> list[str]:
    """The lines of its shell examples that run the program."""
    lines = "".join(find_code_blocks(page, "", "sh")).replace("\\\n", " ").splitlines()
    return [line.removeprefix("$ ") for line in lines if re.match(r"(\$ |.*\| )?latdim ", line)]
