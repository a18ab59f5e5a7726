import csv

import numpy as np


def test_state_paths_and_tables_are_written(latdim):
    random = np.random.default_rng(0)
    walking = np.arange(600) // 50 % 2 == 0
    heading = 0.05 * random.standard_normal(600).cumsum()
    velocity = walking[:, None] * np.column_stack([np.cos(heading), np.sin(heading)])
    position = (velocity + 0.05 * random.standard_normal((600, 2))).cumsum(axis=0)
    rows = np.column_stack([position, heading])
    np.savetxt(
        latdim.directory / "walk.csv", rows, delimiter=",", header="x,y,heading", comments=""
    )
    flags = ["--model", "allo-dynamics", "--states", "1:3", "--save-model", "m.json"]
    flags += ["--report", "r.html"]
    assert latdim.read_output("select", "walk.csv", *flags).startswith("Number of states: 2 ")
    page = (latdim.directory / "r.html").read_text()
    assert "<title>State sequence</title>" in page
    assert [f">State {state}</text>" in page for state in range(3)] == [True, True, False]

    infer = ["infer", "m.json", "walk.csv"]
    assert "States (durations in steps)" in latdim.read_output(*infer, "--out", "path.csv")
    result = latdim(*infer, "--what", "state_table", "--out", "table.csv")
    path = np.loadtxt(latdim.directory / "path.csv", skiprows=1)
    assert path.tolist() == result["trials"][0]["state_path"]
    assert np.mean((path == path[10]) == walking) > 0.95
    table = csv.DictReader((latdim.directory / "table.csv").open())
    assert [{key: float(value) for key, value in row.items()} for row in table] == result[
        "state_table"
    ]
    assert "different rows" in latdim.read_input_error(
        *infer, "--what", "state_path,state_table", "--out", "x.csv"
    )
