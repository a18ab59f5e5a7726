"""scikit-learn-style estimators as models."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import latdim
import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.decomposition import NMF, PCA, FactorAnalysis
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import KFold, cross_val_score


@pytest.fixture(scope="module")
def y():
    random = np.random.default_rng(0)
    factors = random.standard_normal((300, 2)) @ random.standard_normal((2, 7))
    return factors + 0.5 * random.standard_normal((300, 7))


class SummingEstimator:
    """Like hmmlearn's models, it takes the lengths of the trials and its score is a sum."""

    def __init__(self, n_components=1):
        self.n_components = n_components

    def fit(self, X, lengths=None):
        assert sum(lengths) == len(X)
        self.pca_, self.lengths_ = PCA(self.n_components).fit(X), lengths

    def score(self, X, lengths=None):
        return self.pca_.score_samples(X).sum()


@pytest.mark.parametrize("estimator_type", [FactorAnalysis, PCA])
def test_cross_validation_matches_scikit_learn(y, estimator_type):
    selection = latdim.select(y, model=estimator_type(random_state=0), dims=(1, 3), by="cv")
    for candidate in selection["candidates"]:
        estimator = estimator_type(candidate["dim"], random_state=0)
        expected = cross_val_score(estimator, y, cv=KFold(5)).mean() * len(y)
        assert candidate["scores"]["cv"] == pytest.approx(-expected)
        assert candidate["log_likelihood"] == pytest.approx(estimator.fit(y).score(y) * len(y))
    assert selection.dim == 2


@pytest.mark.parametrize(("estimator", "name"), [(PCA(), "ppca"), (FactorAnalysis(), "fa")])
def test_parameter_counts_equal_the_built_in_ones(y, estimator, name):
    own, built_in = (latdim.select(y, model=m, dims=(0, 3), by="bic") for m in (estimator, name))
    assert list(own.to_frame().parameters) == list(built_in.to_frame().parameters)
    assert own.dim == 2


def test_a_mixture_has_its_own_bic():
    random = np.random.default_rng(1)
    y = 6 * np.eye(3)[random.integers(3, size=240)] + random.standard_normal((240, 3))
    selection = latdim.select(y, model=GaussianMixture(), dims=(2, 4), starts=1)
    assert (selection.dim, selection.criterion) == (3, "bic")
    assert selection.to_frame().bic.min() == pytest.approx(selection.model.estimator.bic(y))
    assert np.array_equal(selection.model.infer(y).state_path, selection.model.estimator.predict(y))


def test_a_summed_score_is_not_multiplied(y):
    trials = [y[:100], y[100:]]
    selection = latdim.select(trials, model=SummingEstimator(), dims=(1, 3), report="page.html")
    pca = PCA(2).fit(y)
    expected = multivariate_normal(pca.mean_, pca.get_covariance()).logpdf(y).sum()
    assert selection["candidates"][1]["log_likelihood"] == pytest.approx(expected)
    assert selection.model.estimator.lengths_ == [100, 200]
    assert "SummingEstimator" in Path("page.html").read_text()


def test_without_a_count_only_cross_validation_applies(y):
    selection = latdim.select(y, model=SummingEstimator(), dims=(1, 3))
    assert list(selection.picks) == ["cv"]
    assert {candidate["parameters"] for candidate in selection["candidates"]} == {None}
    assert "null" not in repr(selection)
    with pytest.raises(latdim.InputError, match="does not count its parameters"):
        latdim.select(y, model=SummingEstimator(), dims=(1, 3), by="bic")


def test_estimators_are_resampled_and_compared(y):
    selection = latdim.select(y, model=PCA(), dims=(1, 3), bootstrap=3)
    assert [(pick["dim"], pick["count"]) for pick in selection["bootstrap"]["picks"]] == [(2, 3)]
    sets = {"all": y, "half": {"data": y[:150], "options": {"model": FactorAnalysis()}}}
    options = {"model": [PCA(), PCA(svd_solver="full"), "ppca"], "dims": (1, 3)}
    local = latdim.compare(sets, **options).to_frame()
    assert list(local.model) == ["PCA", "PCA-2", "ppca", "FactorAnalysis"]
    with ThreadPoolExecutor(2) as executor:
        assert latdim.compare(sets, executor=executor, **options).to_frame().equals(local)


def test_a_saved_estimator_loads_only_on_request(y):
    fit = latdim.fit(y, 2, model=PCA(), save_model="model.json")
    with pytest.raises(latdim.InputError, match="no model called 'PCA'"):
        latdim.load("model.json")
    for model in (latdim.load("model.json", model=PCA()), pickle.loads(pickle.dumps(fit.model))):
        assert model.score(y) == pytest.approx(fit.log_likelihood)
        np.testing.assert_allclose(model.infer(y).smoothed_means, PCA(2).fit(y).transform(y))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_unconverged_estimator_is_reported(y):
    selection = latdim.select(y, model=FactorAnalysis(max_iter=2), dims=2)
    assert not selection["candidates"][0]["converged"]
    assert any("iteration limit" in note for note in selection.notes)


def test_unsuitable_estimators_are_rejected(y):
    with pytest.raises(latdim.InputError, match="model=NMF lacks score"):
        latdim.select(y, model=NMF())
    with pytest.raises(latdim.InputError, match="by takes a name or a function"):
        latdim.select(y, by=PCA())
    with pytest.raises(latdim.InputError, match="PCA takes no missing values"):
        latdim.select(np.where(y > 4, np.nan, y), model=PCA())
