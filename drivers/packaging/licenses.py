"""Lists what a wheel bundles, and copies each licence into it."""

import json
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from libraries import Toolchain

# Each is compiled into latdim, or bundled from Debian.
DEBIAN_LICENSES = {
    "libboost1.74-dev": "BSL-1.0",
    "libcli11-dev": "BSD-3-Clause",
    "libcsv3": "LGPL-2.1-or-later",
    "libedf1": "BSD-3-Clause",
    "libeigen3-dev": "MPL-2.0",
    "libfast-float-dev": "Apache-2.0 OR MIT",
    "libkainjow-mustache-dev": "BSL-1.0",
    "nlohmann-json3-dev": "MIT",
}
DEBIAN_SONAMES = ("libcsv", "libedf")


@dataclass(frozen=True, order=True)
class Component:
    name: str
    version: str
    license: str
    source: str
    texts: Path
    """The file or directory that holds the licence's text."""


def get_library_stem(file_name: str) -> str:
    """The name without its extension, or the hash that auditwheel adds."""
    return re.sub(r"(-[0-9a-f]{8})*\.so.*", "", file_name)


def list_conda_components(toolchain: Toolchain, stems: set[str]) -> Iterator[Component]:
    """Raises LookupError unless a package provides each of the libraries `stems`."""
    unmatched = stems - set(DEBIAN_SONAMES)
    for prefix in (toolchain.cpp_prefix, toolchain.prefix):
        for record_path in sorted(prefix.glob("conda-meta/*.json")):
            record = json.loads(record_path.read_text())
            libraries = [file for file in record["files"] if re.match(r"lib/[^/]+\.so\.", file)]
            provided = unmatched & {get_library_stem(Path(file).name) for file in libraries}
            if provided:
                unmatched -= provided
                package = Path(record["extracted_package_dir"])
                # GCC's packages have theirs under share, and the others under info.
                texts = min(package.glob("*/licenses"))
                name, version, license_name = (record[k] for k in ("name", "version", "license"))
                yield Component(name, version, license_name, "conda-forge", texts)
    if unmatched:
        raise LookupError(f"no package provides the bundled libraries {sorted(unmatched)}")


def list_other_components() -> Iterator[Component]:
    for name, license_name in DEBIAN_LICENSES.items():
        query = ["dpkg-query", "--show", "--showformat=${Version}", name]
        version = subprocess.check_output(query, text=True)
        texts = Path("/usr/share/doc", name, "copyright")
        yield Component(name, version, license_name, "Debian 12", texts)
    nanobind = metadata.distribution("nanobind")
    text = next(file for file in nanobind.files or [] if file.name == "LICENSE")
    yield Component("nanobind", nanobind.version, "BSD-3-Clause", "PyPI", Path(text.locate()))


def write_licenses(unpacked_wheel: Path, toolchain: Toolchain) -> None:
    # libstdc++ is linked statically.
    stems = {get_library_stem(file.name) for file in (unpacked_wheel / "latdim.libs").iterdir()}
    components = [
        *list_conda_components(toolchain, stems | {"libstdc++"}),
        *list_other_components(),
    ]
    directory = next(unpacked_wheel.glob("*.dist-info")) / "licenses"
    lines = [
        "# Bundled software",
        "",
        "Each component's directory holds its licence, and its origin has its source code.",
        "",
        "| Component | Version | Licence | Origin |",
        "| --- | --- | --- | --- |",
    ]
    for component in sorted(components):
        target = directory / component.name
        target.mkdir(parents=True)
        if component.texts.is_dir():
            shutil.copytree(component.texts, target, dirs_exist_ok=True)
        else:
            shutil.copy(component.texts, target)
        cells = (component.name, component.version, component.license, component.source)
        lines.append(f"| {' | '.join(cells)} |")
    # Debian's copyright files refer to these by name, and GCC's exception to the first.
    for name in ("GPL-3", "LGPL-2.1", "MPL-2.0"):
        shutil.copy(Path("/usr/share/common-licenses", name), directory)
    (directory / "BUNDLED.md").write_text("\n".join(lines) + "\n")
