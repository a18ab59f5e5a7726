import runpy

from paths import PROGRAM, ROOT


def test_generated_files_match_the_option_schema():
    generator = runpy.run_path(str(ROOT / "drivers" / "python" / "generate.py"))
    files = generator["generate_files"](PROGRAM)
    assert len(files) == 3
    for path, expected in files.items():
        assert path.read_text() == expected, f"{path} is out of date; run ./dev generate"
