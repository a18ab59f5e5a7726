"""A scikit-learn transformer that chooses its own number of components."""

from typing import Any, Self

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ._data import convert_to_floats
from ._functions import fit, select
from ._results import Fit, Selection
from ._types import Floats


class LatentDimension(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fits a latent model to the rows of X, and transforms them to its smoothed states.

    Models with dynamics take the rows as consecutive steps of one trial, so do not shuffle them.
    Without `n_components`, the dimension is selected among `dims` by the criterion `by`. With
    `model="auto"`, the model is chosen from the data too. `options` are further arguments of
    `select` or `fit`. Fitting sets `n_components_`, `model_` and `result_`.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        model: str = "auto",
        dims: tuple[int, int] | None = None,
        by: str | None = None,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.n_components = n_components
        self.model = model
        self.dims = dims
        self.by = by
        self.options = options

    def _validate_trial(self, x: Any, *, reset: bool) -> Floats:
        """Returns a 3-D array of one trial, so that the readers accept its orientation."""
        checks = {"ensure_all_finite": "allow-nan", "ensure_min_samples": 2 if reset else 1}
        return convert_to_floats(validate_data(self, x, reset=reset, **checks))[None]

    def fit(self, X: Any, y: object = None) -> Self:
        rows = self._validate_trial(X, reset=True)
        options: dict[str, Any] = {"model": self.model, "progress": False} | (self.options or {})
        self.result_: Selection | Fit
        if self.n_components is None:
            self.result_ = select(rows, dims=self.dims, by=self.by, **options)
        else:
            self.result_ = fit(rows, self.n_components, **options)
        self.model_ = self.result_.model
        self.n_components_ = self._n_features_out = self.model_.dim
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.model_.infer(
            self._validate_trial(X, reset=False), covariances=False
        ).smoothed_means

    def score(self, X: Any, y: object = None) -> float:
        """The mean log-likelihood of a row."""
        check_is_fitted(self)
        rows = self._validate_trial(X, reset=False)
        return self.model_.score(rows) / int(rows.shape[1])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
