"""Small linear systems, simulated and evaluated with NumPy alone."""

import numpy as np


def make_rotation(modulus, angle):
    return modulus * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def make_system(dim=3, channels=6, seed=0, noise=0.5):
    """Stationary, with unit state variance and up to four well separated poles."""
    a = np.zeros((4, 4))
    a[:2, :2] = make_rotation(0.93, 0.4)
    a[2:, 2:] = make_rotation(0.85, 1.4) if dim == 4 else 0.85 * np.eye(2)
    a = a[:dim, :dim]
    random = np.random.default_rng(seed)
    return {
        "x0": np.zeros(dim),
        "P0": np.eye(dim),
        "A": a,
        "b": np.zeros(dim),
        "Q": np.eye(dim) - a @ a.T,
        "C": random.standard_normal((channels, dim)),
        "d": random.standard_normal(channels),
        "R": noise * np.eye(channels),
    }


def simulate_system(params, steps, seed=0, inputs=None):
    random = np.random.default_rng([seed, 99])

    def noise(name):
        return np.linalg.cholesky(params[name]) @ random.standard_normal(len(params[name]))

    x = params["x0"] + noise("P0")
    rows = []
    for t in range(steps):
        rows.append(params["C"] @ x + params["d"] + noise("R"))
        x = params["A"] @ x + params["b"] + noise("Q")
        if inputs is not None:
            x += params["B"] @ inputs[t]
    return np.array(rows)


def simulate_recording(steps=400, seed=0, **shape):
    return simulate_system(make_system(seed=seed, **shape), steps, seed)


def compute_log_density(x, mean, covariance):
    deviation = x - mean
    distance = deviation @ np.linalg.solve(covariance, deviation)
    return -(np.linalg.slogdet(2 * np.pi * covariance)[1] + distance) / 2


def run_kalman_filter(params, y):
    """The log-likelihood, and the filtered means and covariances, the textbook way."""
    mean, covariance = params["x0"], params["P0"]
    total, means, covariances = 0.0, [], []
    for row in y:
        seen = ~np.isnan(row)
        c = params["C"][seen]
        predicted = c @ mean + params["d"][seen]
        spread = c @ covariance @ c.T + params["R"][np.ix_(seen, seen)]
        total += compute_log_density(row[seen], predicted, spread)
        gain = np.linalg.solve(spread, c @ covariance).T
        mean = mean + gain @ (row[seen] - predicted)
        covariance = covariance - gain @ spread @ gain.T
        means.append(mean)
        covariances.append(covariance)
        mean = params["A"] @ mean + params["b"]
        covariance = params["A"] @ covariance @ params["A"].T + params["Q"]
    return total, np.array(means), np.array(covariances)


def add_gaps(y, share, seed=0):
    return np.where(np.random.default_rng(seed).random(y.shape) < share, np.nan, y)
