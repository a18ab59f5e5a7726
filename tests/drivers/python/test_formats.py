"""The lab formats, through the Python package."""

import shutil

import latdim
import pandas as pd
import pytest
from paths import ROOT

CASES = ROOT / "tests" / "cases" / "formats"


@pytest.mark.parametrize(("name", "header_rows"), [("dlc_minus1.csv", 3), ("dlc_absent.csv", 4)])
def test_deeplabcut_dataframe_matches_its_csv_file(name, header_rows):
    frame = pd.read_csv(CASES / name, header=list(range(header_rows)), index_col=0)
    expected = latdim.inspect(CASES / name)
    assert expected["kind"] == "keypoints"
    for table in (frame, frame.droplevel("scorer", axis=1)):
        assert latdim.inspect(table) == expected


def test_compare_lists_recording_directories_and_new_extensions(tmp_path):
    shutil.copytree(CASES / "plane0", tmp_path / "plane0")
    for name in ("cdf5.nc", "plus.edf"):
        shutil.copy(CASES / name, tmp_path)
    results = latdim.compare(tmp_path, model="ppca", dims=(0, 1), threads=1).to_dict()["results"]
    assert [result["data"]["channels"] for result in results] == [4, 8, 3]
