"""Presents a scikit-learn-style estimator as a ModelPlugin, with `n_components` as its `dim`."""

import base64
import copy
import inspect
import pickle
import sys
from typing import Any, ClassVar

import numpy as np

from ._authoring import Candidate, DataView, ModelPlugin
from ._errors import InputError
from ._serialization import dump_pickle
from ._types import Json

PICKLE_KEY = "pickled_estimator"
MAX_DIM = 10_000
MAX_AUTOMATIC_DIM = 20
# An estimator with n_init has a careful initialization. hmmlearn's often ends in a local optimum.
START_COUNT_WITH_N_INIT = 3
START_COUNT = 10
# How far the score of the data taken twice may be from 1 or 2 times the score, as a ratio.
MAX_SCORE_RATIO_ERROR = 0.25


def is_estimator(source: object) -> bool:
    return hasattr(source, "fit")


def _is_sklearn_type(estimator: object, *names: str) -> bool:
    module = sys.modules.get("sklearn.decomposition")
    return module is not None and any(isinstance(estimator, getattr(module, n)) for n in names)


def _is_factor_model(estimator: object) -> bool:
    return _is_sklearn_type(estimator, "FactorAnalysis", "PCA")


def _clone_estimator(estimator: Any, **params: Any) -> Any:
    """An unfitted copy, with those of `params` that it has."""
    params = {name: value for name, value in params.items() if hasattr(estimator, name)}
    if hasattr(estimator, "__sklearn_clone__"):
        clone = estimator.__sklearn_clone__()
    else:
        clone = copy.deepcopy(estimator)
    if hasattr(clone, "set_params"):
        clone.set_params(**params)
    else:
        vars(clone).update(params)
    return clone


def _takes_lengths(method: Any) -> bool:
    return "lengths" in inspect.signature(method).parameters


def _has_converged(estimator: Any) -> bool:
    # hmmlearn's monitor reports convergence at its iteration limit too.
    if hasattr(monitor := getattr(estimator, "monitor_", None), "history"):
        history = list(estimator.monitor_.history)
        return len(history) > 1 and bool(history[-1] - history[-2] < estimator.monitor_.tol)
    if hasattr(estimator, "converged_") or monitor is not None:
        return bool(getattr(estimator, "converged_", True))
    return bool(np.all(getattr(estimator, "n_iter_", 0) != getattr(estimator, "max_iter", -1)))


def restore_estimator(params: Json) -> Any:
    return pickle.loads(base64.b64decode(params[PICKLE_KEY]))


class EstimatorModel(ModelPlugin):
    template: ClassVar[Any]

    def __init__(self, data: DataView, options: Json) -> None:
        super().__init__(data, options)
        is_integer = data.kind == "counts" and not np.isnan(data.values).any()
        self._rows = data.values.astype(np.int64) if is_integer else data.values

    def _call_method(self, method: Any, copy_count: int = 1) -> Any:
        """Calls `method` on `copy_count` copies of the rows, with `lengths` if it takes them."""
        rows = np.tile(self._rows, (copy_count, 1))
        if _takes_lengths(method):
            return method(rows, lengths=self.data.trial_lengths * copy_count)
        return method(rows)

    def _fit_estimator(self, dim: int, seed: int, **params: Any) -> Any:
        if getattr(self.template, "random_state", None) is None:
            params["random_state"] = seed
        estimator = _clone_estimator(self.template, n_components=dim, **params)
        self._call_method(estimator.fit)
        return estimator

    def _is_score_a_mean(self, estimator: Any) -> bool:
        """scikit-learn's scores are means over the rows, and hmmlearn's are sums."""
        once, twice = (float(self._call_method(estimator.score, count)) for count in (1, 2))
        if not np.isfinite(once):
            raise ValueError(f"the estimator's score is {once}")
        for ratio in (1, 2):
            if abs(twice - ratio * once) <= MAX_SCORE_RATIO_ERROR * abs(once):
                return ratio == 1
        raise ValueError(
            f"the estimator's score is {once:g} on the data and {twice:g} on two copies of it, so "
            "it is neither a mean nor a sum over the rows"
        )

    def _compute_total_score(self, estimator: Any, is_mean: bool) -> float:
        return float(self._call_method(estimator.score)) * (self.data.steps if is_mean else 1)

    def get_search_space(self) -> Json:
        if _is_factor_model(self.template):
            return {"dim": (0, min(self.data.channels, self.data.steps) - 1), "step": "internal"}
        space: Json = {
            "dim": (1, min(self.data.steps, MAX_DIM)),
            "step": "internal",
            "open_dim": MAX_AUTOMATIC_DIM,
        }
        has_n_init = hasattr(self.template, "n_init")
        if getattr(self.template, "random_state", 0) is None:
            space["starts"] = START_COUNT_WITH_N_INIT if has_n_init else START_COUNT
        elif hasattr(self.template, "random_state") and not has_n_init:
            space["notes"] = [
                "The estimator's random_state is fixed, so each dimension has one start, which may "
                "end in a local optimum. With random_state=None, latdim tries several."
            ]
        return space

    def count_parameters(self, candidate: Candidate) -> float:
        dim, channel_count = candidate.dim, self.data.channels
        if _is_factor_model(self.template):
            variance_count = 1 if _is_sklearn_type(self.template, "PCA") else channel_count
            return channel_count * (dim + 1) - dim * (dim - 1) // 2 + variance_count
        if not hasattr(self.template, "aic"):
            return dim * channel_count
        # AIC = 2 k - 2 log L at any parameters, so a fit that stops at once gives k.
        estimator = self._fit_estimator(dim, 0, tol=sys.float_info.max, n_init=1)
        log_likelihood = self._compute_total_score(estimator, self._is_score_a_mean(estimator))
        count = float(self._call_method(estimator.aic)) / 2 + log_likelihood
        if not abs(count - round(count)) < 0.01:
            raise ValueError(f"the estimator's aic and score imply {count:g} parameters")
        return round(count)

    def initialize_parameters(self, candidate: Candidate, rng: np.random.Generator) -> Json:
        estimator = self._fit_estimator(candidate.dim, int(rng.integers(2**31)))
        return {
            PICKLE_KEY: base64.b64encode(dump_pickle(estimator)).decode(),
            "score_is_mean": self._is_score_a_mean(estimator),
        }

    def compute_log_likelihood(self, params: Json) -> Json:
        estimator = restore_estimator(params)
        return {
            "log_likelihood": self._compute_total_score(estimator, params["score_is_mean"]),
            "go_on": not _has_converged(estimator),
        }

    def infer_posterior(self, params: Json, request: Json) -> Json:
        estimator = restore_estimator(params)
        methods = {
            "smoothed_means": "transform",
            "state_path": "predict",
            "state_probabilities": "predict_proba",
        }
        if _is_factor_model(estimator) and estimator.n_components == 0:
            return {"smoothed_means": np.empty((self.data.steps, 0))}
        return {
            name: np.asarray(self._call_method(getattr(estimator, method)))
            for name, method in methods.items()
            if hasattr(estimator, method)
        }

    def summarize_fit(self, params: Json, request: Json) -> Json:
        estimator = restore_estimator(params)
        if not _is_factor_model(estimator) or estimator.n_components == 0:
            return {}
        loadings = estimator.components_.T
        if _is_sklearn_type(estimator, "PCA"):
            variances = estimator.explained_variance_ - estimator.noise_variance_
            loadings = loadings * np.sqrt(np.maximum(variances, 0))
        deviations = np.sqrt(np.diag(estimator.get_covariance()))
        about = {
            "title": "Loadings",
            "caption": "The correlation of each channel with each factor.",
        }
        return {"loadings": (loadings / deviations[:, None], about)}


def create_estimator_model(estimator: Any) -> type[ModelPlugin]:
    """Raises InputError unless `estimator` has `n_components`, `fit` and `score`."""
    name = type(estimator).__name__
    if missing := [key for key in ("n_components", "score") if not hasattr(estimator, key)]:
        raise InputError(
            f"model={name} lacks {' and '.join(missing)}; an estimator needs n_components, fit, "
            "and a score that is its log-likelihood"
        )
    if _is_sklearn_type(estimator, "PCA") and estimator.whiten:
        raise InputError("model=PCA(whiten=True): its score is not PCA's likelihood; omit whiten")
    has_count = _is_factor_model(estimator) or hasattr(estimator, "aic")
    get_tags = getattr(estimator, "__sklearn_tags__", None)
    text = " ".join(repr(estimator).split()) if hasattr(estimator, "get_params") else name
    members = {
        "__doc__": text,
        "template": estimator,
        "allows_missing": get_tags is not None and get_tags().input_tags.allow_nan,
        "description": {
            "independent_rows": not _takes_lengths(estimator.fit),
            "methods": f"We fitted the estimator {text}, with n_components as the dimension.",
            "counts_parameters": has_count,
            "default_criterion": "bic" if has_count else "cv",
        },
    }
    return type(name, (EstimatorModel,), members)
