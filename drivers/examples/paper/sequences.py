"""The synthetic sequences of the paper's experiments."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

BURN_IN = 20
NARMA_BURN_IN = 200


def draw_noise_factor(size: int, random: np.random.Generator) -> Floats:
    """A square root of an inverse-Wishart draw with identity scale, and identity mean."""
    normal = random.standard_normal((size + 2, size))
    return np.linalg.cholesky(np.linalg.inv(normal.T @ normal)).astype(np.float64)


def simulate_linear_system(dim: int, channels: int, steps: int, seed: int) -> Floats:
    """A and C are uniform on [-1, 1], and A is scaled down to a spectral radius of at most 0.95."""
    random = np.random.default_rng([seed, dim, channels])
    a = random.uniform(-1, 1, (dim, dim))
    a *= min(1.0, 0.95 / np.abs(np.linalg.eigvals(a)).max())
    c = random.uniform(-1, 1, (channels, dim))
    state_noise, noise = draw_noise_factor(dim, random), draw_noise_factor(channels, random)
    state = np.zeros(dim)
    rows = []
    for _ in range(BURN_IN + steps):
        state = a @ state + state_noise @ random.standard_normal(dim)
        rows.append(c @ state + noise @ random.standard_normal(channels))
    return np.array(rows[BURN_IN:])


def simulate_narma(order: int, steps: int, seed: int) -> Floats:
    """Centred, and without the values beyond 0.5. Order 10 can diverge, and is then drawn again."""
    random = np.random.default_rng([seed, order])
    while True:
        u = random.uniform(0, 0.5, NARMA_BURN_IN + steps)
        y = np.zeros(len(u))
        for t in range(order - 1, len(u) - 1):
            memory = y[t] * y[t - order + 1 : t + 1].sum()
            drive = 1.5 * u[t - order + 1] * u[t]
            if order == 10:
                y[t + 1] = min(0.3 * y[t] + 0.05 * memory + drive + 0.1, 1e3)
            elif order == 20:
                y[t + 1] = np.tanh(0.3 * y[t] + 0.05 * memory + drive + 0.01) + 0.2
            else:
                y[t + 1] = 0.2 * y[t] + 0.004 * memory + drive + 0.201
        if y.max() < 10:
            centred: Floats = y[NARMA_BURN_IN:] - y[NARMA_BURN_IN:].mean()
            return centred[np.abs(centred) <= 0.5]


def embed_delays(y: Floats, count: int, first: int) -> Floats:
    """Rows (y(t), y(t-1), ..., y(t-count+1)), from t = `first` on."""
    return np.column_stack([y[first - lag : len(y) - lag] for lag in range(count)])
