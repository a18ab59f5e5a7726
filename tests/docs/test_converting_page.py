"""The conversions to other packages run, and keep the likelihood in both directions."""

import latdim
import numpy as np
import pytest
from pages import PAGES, find_code_blocks
from systems import simulate_recording


def run_conversion(package):
    """Returns the variables after the example that imports `package`."""
    y = simulate_recording(60, dim=2, channels=4)
    model = latdim.fit(y, 2, model="gaussian-lds", set={"noise": "diagonal"}).model
    blocks = find_code_blocks(PAGES["converting.md"], "python")
    [code] = [block for block in blocks if f" {package}" in block.split("\n\n")[0]]
    names = {"latdim": latdim, "model": model, "p": model.params, "y": y}
    exec(code, names)
    assert names["back"].score(y) == pytest.approx(model.score(y))
    return names, y, model


def test_pykalman():
    names, y, model = run_conversion("pykalman")
    assert names["kf"].loglikelihood(y) == pytest.approx(model.score(y))
    np.testing.assert_allclose(names["kf"].smooth(y)[0], model.infer(y).smoothed_means, atol=1e-6)


def test_dynamax():
    names, y, model = run_conversion("dynamax")
    log_likelihood = float(
        names["lgssm"].marginal_log_prob(names["params"], names["jax"].numpy.array(y))
    )
    assert log_likelihood == pytest.approx(model.score(y))


def test_ssm():
    pytest.importorskip("ssm", reason="PyPI has no current release of ssm")
    names, y, model = run_conversion("ssm")
    lds, path = names["lds"], model.infer(y).smoothed_means
    arguments = (np.zeros((len(y), 0)), np.ones_like(y, dtype=bool), None)
    joint = lds.dynamics.log_likelihoods(path, *arguments).sum()
    joint += lds.emissions.log_likelihoods(y, *arguments, path).sum()
    assert joint == pytest.approx(model.infer(y)["joint_log_likelihood"])
