"""Builds the sdist, and from it the manylinux wheels, in dist/."""

import os
import shutil
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path

from environments import BUILD_DIRECTORY, GLIBC_VERSION, ROOT, create_environment, run_command
from libraries import Toolchain, prepare_toolchain
from licenses import write_licenses

OUTPUT_DIRECTORY = ROOT / "dist"
# scikit-build-core discards a build directory if its own path changes, so there is only one copy.
BACKEND_DIRECTORY = BUILD_DIRECTORY / "backend"
PLATFORM = f"manylinux_{GLIBC_VERSION.replace('.', '_')}_x86_64"
DEBIAN_CMAKE_DIRECTORY = "/usr/lib/x86_64-linux-gnu/cmake"
# The wheel of 3.12 uses the stable ABI, so it serves every later version.
PYTHON_VERSIONS = ("3.11", "3.12")
# What a plugin needs beside latdim's own headers, by its path under /usr.
PLUGIN_DEPENDENCIES = (
    "include/eigen3/Eigen",
    "include/nlohmann",
    "share/cmake/nlohmann_json",
    "share/eigen3/cmake",
)


def build_sdist(scratch_directory: Path) -> Path:
    """Returns the unpacked sdist. Unchanged files keep their times, so rebuilds are incremental."""
    run_command(sys.executable, "-m", "build", "--sdist", "--outdir", OUTPUT_DIRECTORY, ROOT)
    with tarfile.open(next(OUTPUT_DIRECTORY.glob("*.tar.gz"))) as archive:
        archive.extractall(scratch_directory / "sdist", filter="data")
    unpacked = next((scratch_directory / "sdist").iterdir())
    source_directory = BUILD_DIRECTORY / "source"
    options = ["--recursive", "--checksum", "--delete", "--perms"]
    run_command("rsync", *options, f"{unpacked}/", source_directory)
    return source_directory


def build_wheel(
    source_directory: Path, toolchain: Toolchain, python_version: str, scratch_directory: Path
) -> Path:
    python = create_environment(f"python{python_version}", [f"python={python_version}", "pip"])
    pip = [python / "bin" / "python", "-m", "pip", "--quiet"]
    local = toolchain.local_directory
    definitions = {
        "CMAKE_PREFIX_PATH": f"{toolchain.cpp_prefix};{toolchain.prefix};{DEBIAN_CMAKE_DIRECTORY}",
        "LATDIM_ALL_INSTRUCTION_SETS": "ON",
        "LATDIM_CSV_LIBRARY": local / "libcsv.so",
        "LATDIM_EDF_LIBRARY": local / "libedf.so",
        "PKG_CONFIG_USE_CMAKE_PREFIX_PATH": "OFF",
    }
    settings = [f"cmake.define.{name}={value}" for name, value in definitions.items()]
    # The wheels share their object files, so CMake must forget the previous interpreter.
    settings += [f"build-dir={BUILD_DIRECTORY / 'objects'}", "cmake.args=-U_Python*"]
    output_directory = scratch_directory / f"unrepaired{python_version}"
    run_command(
        *[*pip, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", output_directory],
        *[f"--config-settings={setting}" for setting in settings],
        source_directory,
        variables={
            "CC": toolchain.get_compiler("gcc"),
            "CXX": toolchain.get_compiler("g++"),
            "CFLAGS": "",
            # Debian's header-only libraries are found after the headers of the old glibc.
            "CXXFLAGS": "-idirafter /usr/include",
            "LDFLAGS": f"-pthread -Wl,-rpath-link,{toolchain.get_library_path()}",
            "PKG_CONFIG_LIBDIR": local,
            "PYTHONPATH": BACKEND_DIRECTORY,
        },
    )
    return next(output_directory.iterdir())


def bundle_libraries(wheel: Path, toolchain: Toolchain) -> None:
    """auditwheel fails if any binary needs a symbol that is newer than PLATFORM allows."""
    directory = wheel.parent
    run_command(
        *[sys.executable, "-m", "auditwheel", "repair", "--plat", PLATFORM, "--only-plat"],
        *["--strip", "--wheel-dir", directory / "repaired", wheel],
        variables={
            "AUDITWHEEL_LD_LIBRARY_PATH": toolchain.get_library_path(),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        },
    )
    repaired = next((directory / "repaired").iterdir())
    run_command(sys.executable, "-m", "wheel", "unpack", "--dest", directory / "unpacked", repaired)
    unpacked = next((directory / "unpacked").iterdir())
    for path in PLUGIN_DEPENDENCIES:
        shutil.copytree(Path("/usr", path), unpacked / "latdim" / "third_party" / path)
    write_licenses(unpacked, toolchain)
    run_command(sys.executable, "-m", "wheel", "pack", "--dest-dir", OUTPUT_DIRECTORY, unpacked)


def main() -> None:
    toolchain = prepare_toolchain()
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["build-system"]["requires"]
    shutil.rmtree(BACKEND_DIRECTORY, ignore_errors=True)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    run_command(*pip, "install", "--target", BACKEND_DIRECTORY, *requirements)
    for earlier in (*OUTPUT_DIRECTORY.glob("latdim-*.whl"), *OUTPUT_DIRECTORY.glob("latdim-*.gz")):
        earlier.unlink()
    with tempfile.TemporaryDirectory() as name:
        source_directory = build_sdist(Path(name))
        for version in PYTHON_VERSIONS:
            wheel = build_wheel(source_directory, toolchain, version, Path(name))
            bundle_libraries(wheel, toolchain)


if __name__ == "__main__":
    main()
