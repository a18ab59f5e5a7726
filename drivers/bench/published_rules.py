"""Published rules for the number of factors, from the eigenvalues of the correlation matrix."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np
from families import Array

MAX_FACTORS = 15
PARALLEL_DRAWS = 20


def compute_eigenvalues(rows: Array) -> Array:
    """Descending. A gap counts as the channel's mean, and constant channels are dropped."""
    centered = np.nan_to_num(rows - np.nanmean(rows, 0))
    norms = np.linalg.norm(centered, axis=0)
    standardized = centered[:, norms > 0] / norms[norms > 0]
    return np.maximum(np.linalg.eigvalsh(standardized.T @ standardized)[::-1], 1e-12)


def get_max_factors(eigenvalues: Array) -> int:
    return min(MAX_FACTORS, len(eigenvalues) // 2)


def count_by_onatski(eigenvalues: Array, _: int) -> int:
    """The edge-distribution estimator (Review of Economics and Statistics, 2010)."""
    max_factors = min(get_max_factors(eigenvalues), len(eigenvalues) - 5)
    if max_factors < 1:
        return 0
    count = max_factors
    for _iteration in range(10):
        indices = np.arange(count, count + 5)
        slope = np.polyfit(indices ** (2 / 3), eigenvalues[indices], 1)[0]
        gaps = -np.diff(eigenvalues[: max_factors + 1])
        count = int(np.max(np.flatnonzero(gaps >= 2 * abs(slope)) + 1, initial=0))
    return count


@cache
def simulate_random_eigenvalues(step_count: int, channel_count: int) -> Array:
    random = np.random.default_rng(0)
    shape = (step_count, channel_count)
    draws = [compute_eigenvalues(random.standard_normal(shape)) for _ in range(PARALLEL_DRAWS)]
    return np.asarray(np.percentile(draws, 95, axis=0))


def count_by_parallel_analysis(eigenvalues: Array, step_count: int) -> int:
    """Horn (Psychometrika, 1965), with the 95th percentile."""
    exceeds = eigenvalues > simulate_random_eigenvalues(step_count, len(eigenvalues))
    return int(np.argmin(np.append(exceeds, False)))


def count_by_ahn_horenstein(eigenvalues: Array, step_count: int) -> int:
    """The eigenvalue ratio (Econometrica, 2013), with its mock eigenvalue for 0 factors."""
    mock = eigenvalues.sum() / np.log(max(min(len(eigenvalues), step_count), 2))
    extended = np.append(mock, eigenvalues[: get_max_factors(eigenvalues) + 1])
    return int(np.argmax(extended[:-1] / extended[1:]))


def count_by_bai_ng(eigenvalues: Array, step_count: int) -> int:
    """ICp2 (Econometrica, 2002)."""
    channel_count = len(eigenvalues)
    counts = np.arange(get_max_factors(eigenvalues) + 1)
    residuals = np.array([eigenvalues[count:].sum() for count in counts])
    penalty = (1 / channel_count + 1 / step_count) * np.log(min(channel_count, step_count))
    return int(np.argmin(np.log(residuals) + penalty * counts))


PUBLISHED_RULES: dict[str, Callable[[Array, int], int]] = {
    "Onatski": count_by_onatski,
    "parallel analysis": count_by_parallel_analysis,
    "Ahn-Horenstein": count_by_ahn_horenstein,
    "Bai-Ng": count_by_bai_ng,
}


def apply_published_rules(y: Array) -> dict[str, int]:
    """`y` is trials x steps x channels."""
    rows = np.concatenate(y)
    eigenvalues = compute_eigenvalues(rows)
    return {name: rule(eigenvalues, len(rows)) for name, rule in PUBLISHED_RULES.items()}
