"""The wheels in dist/, on a system that has glibc 2.28, GCC 8's runtime and nothing else."""

import json
import shutil
import subprocess
import sys
import zipfile

import pytest
from environments import SYSROOT, create_environment
from paths import PROGRAM, ROOT

PLATFORM = "manylinux_2_28_x86_64"
# Each wheel is tested on the newest Python that it serves.
PYTHON_VERSIONS = {"cp311-cp311": "3.11", "cp312-abi3": "3.14"}
# The libraries that every manylinux_2_28 system has, as old as RHEL 8's where that matters.
SYSTEM_PACKAGES = ["libstdcxx-ng=8.5", "libgcc-ng=8.5", "zlib=1.2.11", "expat=2.2"]
COMPILER_PACKAGES = ["gxx_impl_linux-64=16", "sysroot_linux-64=2.28", "cmake", "ninja", "bash"]
SAMPLE_FILES = [
    "formats/excellent.nwb",
    "formats/fieldtrip.mat",
    "formats/plus.edf",
    "writers/openpyxl.xlsx",
    "writers/series.nc",
    "writers/table.csv.zst",
]


@pytest.fixture(scope="module", params=PYTHON_VERSIONS)
def wheel(request):
    (path,) = (ROOT / "dist").glob(f"latdim-*-{request.param}-{PLATFORM}.whl")
    return path


@pytest.fixture(scope="module")
def installation(wheel, tmp_path_factory):
    version = PYTHON_VERSIONS["-".join(wheel.name.split("-")[2:4])]
    python = create_environment(f"test-python{version}", [f"python={version}", "pip"])
    directory = tmp_path_factory.mktemp("installation")
    subprocess.run([python / "bin" / "python", "-m", "venv", directory], check=True)
    # Without the flag for its platform, pip could pick a NumPy for this machine's glibc.
    site_packages = directory / "lib" / f"python{version}" / "site-packages"
    pip = [directory / "bin" / "pip", "install", "--quiet", "--only-binary=:all:"]
    subprocess.run([*pip, f"--platform={PLATFORM}", "--target", site_packages, "numpy"], check=True)
    subprocess.run([*pip, wheel], check=True)
    return python, directory


@pytest.fixture
def sandbox(installation, tmp_path):
    """The start of a command that sees none of this machine's programs or libraries."""
    system = create_environment("test-system", SYSTEM_PACKAGES)
    compiler = create_environment("test-compiler", COMPILER_PACKAGES)
    command = ["bwrap", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--clearenv"]
    command += ["--ro-bind", compiler / SYSROOT / "lib64", "/lib64"]
    command += ["--ro-bind", system / "lib", "/usr/lib64"]
    command += ["--symlink", compiler / "bin" / "bash", "/bin/sh"]
    for directory in (*installation, compiler):
        command += ["--ro-bind", directory, directory]
    command += ["--bind", tmp_path, tmp_path, "--chdir", tmp_path]
    return [*command, "--setenv", "PATH", f"{installation[1]}/bin:{compiler}/bin"]


def test_wheel_is_small_and_holds_every_plugin_and_licence(wheel):
    assert wheel.stat().st_size < 30e6
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        table = archive.read(next(name for name in names if name.endswith("BUNDLED.md"))).decode()
    built = json.loads(subprocess.check_output([PROGRAM, "plugins", "list", "--json=-"]))
    expected = [f"{plugin['name']}.so" for plugin in built["models"] + built["criteria"]]
    expected += [f"{plugin['name']}.x86-64-v3.so" for plugin in built["models"]]
    assert {f"latdim/lib/latdim/plugins/{name}" for name in expected} <= set(names)
    rows = [line.split(" | ") for line in table.splitlines()[6:]]
    assert {"| hdf5", "| icu", "| libcsv3", "| tbb"} <= {row[0] for row in rows}
    for name, _, licence, _ in rows:
        assert not licence.startswith("GPL") or "exception" in licence
        assert any(f"/licenses/{name[2:]}/" in path for path in names)


def test_auditwheel_confirms_the_platform(wheel):
    report = subprocess.check_output([sys.executable, "-m", "auditwheel", "show", wheel], text=True)
    assert " ".join(report.split()).split('platform tag: "')[1].split('"')[0] <= PLATFORM


def test_system_has_the_old_glibc_and_the_package_selects(sandbox, check_main_job):
    check_main_job(*sandbox, "latdim")
    script = (
        "import latdim, os; print(os.confstr('CS_GNU_LIBC_VERSION'), latdim.select('y.csv').dim)"
    )
    assert subprocess.check_output([*sandbox, "python", "-c", script]) == b"glibc 2.28 3\n"


def test_every_reader_gives_the_same_result_as_the_build(sandbox, tmp_path):
    files = [shutil.copy(ROOT / "tests" / "cases" / name, tmp_path) for name in SAMPLE_FILES]
    text = "温度,圧力\n" + "".join(f"{i % 7}.5,{i * i % 11}.25\n" for i in range(40))
    (tmp_path / "japanese.csv").write_text(text, encoding="shift_jis")
    cases = [[file, *["--bin=20ms"] * file.endswith(".nwb")] for file in files]
    for arguments in [*cases, ["japanese.csv", "--encoding=Shift_JIS"]]:
        expected, actual = (
            subprocess.check_output([*command, "inspect", *arguments], cwd=tmp_path)
            for command in ([PROGRAM], [*sandbox, "latdim"])
        )
        assert actual == expected


def test_a_plugin_builds_against_the_bundled_headers_and_conforms(sandbox):
    script = """
        export CXX=x86_64-conda-linux-gnu-g++ LDFLAGS=-static-libstdc++
        latdim plugins new mine
        cmake -S mine -B mine/build -G Ninja -DCMAKE_BUILD_TYPE=Debug
        cmake --build mine/build
        ctest --test-dir mine/build --output-on-failure"""
    output = subprocess.check_output([*sandbox, "/bin/sh", "-ec", script], text=True)
    assert "100% tests passed" in output
