"""The compiler and the native libraries of a wheel, all of which run on glibc 2.28."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from environments import BUILD_DIRECTORY, GLIBC_VERSION, create_environment, run_command

# libarchive's other variant links LZO, which is GPL. The builds of libcurl and libxml2 are the
# last that do not link ICU.
PACKAGES = [
    "gxx_impl_linux-64=16",
    f"sysroot_linux-64={GLIBC_VERSION}",
    "expat",
    "hdf5=*=nompi*",
    "libarchive=*=lgpl*",
    "libcurl=8.21.0=*_1",
    "libmatio",
    "libnetcdf=*=nompi*",
    "libxml2-16=*=hbdfff7e_*",
    "libzip",
    "xxhash",
    "zlib",
]
# These two are written in C++. Later builds need a newer libstdc++ than manylinux_2_28 allows.
ICU_VERSION = 70
CPP_PACKAGES = [f"icu={ICU_VERSION}", "tbb-devel=2021.6"]
# conda-forge lacks these two, and Debian's builds use no symbol newer than glibc 2.14.
DEBIAN_LIBRARIES = {"libcsv.so": "libcsv.so.3", "libedf.so": "libedf.so.1"}
PKG_CONFIG_LIBRARIES = {
    "hdf5": "hdf5",
    "libarchive": "archive",
    "libxxhash": "xxhash",
    "libzip": "zip",
    "matio": "matio",
    "netcdf": "netcdf",
}
# Encodings, their aliases and normalisation. The rest of ICU's data describes locales.
ICU_ITEM_SUFFIXES = (".cnv", "cnvalias.icu", ".nrm")


@dataclass(frozen=True)
class Toolchain:
    prefix: Path
    cpp_prefix: Path
    local_directory: Path
    """Holds the libraries and pkg-config files that are not conda-forge's own."""

    def get_compiler(self, name: str) -> Path:
        return self.prefix / "bin" / f"x86_64-conda-linux-gnu-{name}"

    def get_library_path(self) -> str:
        return f"{self.local_directory}:{self.cpp_prefix / 'lib'}:{self.prefix / 'lib'}"


def write_reduced_icu_data(toolchain: Toolchain) -> None:
    """Writes a libicudata with only the items that latdim uses, a fifth of the whole."""
    name = f"libicudata.so.{ICU_VERSION}"
    archive = toolchain.local_directory / f"icudt{ICU_VERSION}l.dat"
    original = toolchain.cpp_prefix / "lib" / name
    # libicuuc looks for the data in its own directory first.
    shutil.copy2(original.with_name(f"libicuuc.so.{ICU_VERSION}"), toolchain.local_directory)
    run_command("objcopy", "--output-target=binary", "--only-section=.rodata", original, archive)
    items = subprocess.check_output(["icupkg", "--list", archive], text=True).split()
    unused = archive.with_suffix(".lst")
    unused.write_text("\n".join(item for item in items if not item.endswith(ICU_ITEM_SUFFIXES)))
    run_command("icupkg", "--remove", unused, archive)
    run_command(
        *["genccode", "--quiet", "--assembly", "gcc", "--entrypoint", f"icudt{ICU_VERSION}"],
        *["--filename", "icu_data", "--destdir", toolchain.local_directory, archive],
    )
    run_command(
        *[toolchain.get_compiler("gcc"), "-shared", f"-Wl,-soname,{name}"],
        *[toolchain.local_directory / "icu_data.S", "-o", toolchain.local_directory / name],
    )


def prepare_toolchain() -> Toolchain:
    toolchain = Toolchain(
        create_environment("libraries", PACKAGES),
        create_environment("cpp-libraries", CPP_PACKAGES),
        BUILD_DIRECTORY / "libraries",
    )
    toolchain.local_directory.mkdir(exist_ok=True)
    for link_name, run_name in DEBIAN_LIBRARIES.items():
        for name in (link_name, run_name):
            shutil.copy2(Path("/usr/lib/x86_64-linux-gnu", name), toolchain.local_directory)
    # conda-forge's own files are absent, or require those of packages that are not installed.
    for module, library in PKG_CONFIG_LIBRARIES.items():
        (toolchain.local_directory / f"{module}.pc").write_text(
            f"Name: {module}\nDescription:\nVersion: 0\nCflags: -I{toolchain.prefix}/include\n"
            f"Libs: -L{toolchain.prefix}/lib -l{library}\n"
        )
    write_reduced_icu_data(toolchain)
    return toolchain
