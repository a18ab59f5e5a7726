"""Simulated animals whose true syllables are known."""

from __future__ import annotations

import numpy as np
from families import Array, Family, Random, Sample
from numpy.typing import NDArray
from switching_families import draw_rotation, draw_sticky_path

BODY = np.array([10, 5 + 3j, 5 - 3j, -4 + 3j, -4 - 3j, -12])
KEYPOINT_COLUMNS = tuple(f"part{part + 1}_{axis}" for part in range(len(BODY)) for axis in "xy")
KEYPOINT_ARGUMENTS = ["--trial-column=trial", "--front=part1", "--back=part6"]


def simulate_trajectory(
    random: Random, states: int, path: NDArray[np.int64], contrast: float
) -> Array:
    """x, y and heading. Syllables lie on a circle of radius `contrast`, in noise deviations."""
    angles = 2 * np.pi * (np.arange(states) + random.uniform(0, 0.3, states)) / states
    turns = 0.05 * contrast * np.cos(angles)
    steps = 0.5 * (2 + contrast * np.sin(angles) + 0.3j * contrast * random.standard_normal(states))
    noise = random.uniform(0.7, 1.3, (2, states))[:, path] * random.standard_normal(
        (3, 2, *path.shape)
    )
    heading = (turns[path] + 0.05 * noise[0, 0]).cumsum(axis=1)
    step = steps[path] + 0.5 * (noise[1, 1] + 1j * noise[2, 1])
    position = (step * np.exp(1j * np.roll(heading, 1, axis=1))).cumsum(axis=1)
    return np.stack([position.real, position.imag, np.angle(np.exp(1j * heading))], axis=-1)


def simulate_motion(
    random: Random, states: int, shape: tuple[int, int], mean_dwell_time: float, contrast: float
) -> Sample:
    path = draw_sticky_path(random, states, mean_dwell_time, *shape)
    return Sample(
        simulate_trajectory(random, states, path, contrast), 0, states, path, ("x", "y", "heading")
    )


def simulate_distinct_moves(random: Random) -> Sample:
    return simulate_motion(random, int(random.integers(2, 9)), (1, 4000), 25, 2)


def simulate_many_animals(random: Random) -> Sample:
    return simulate_motion(random, int(random.integers(1, 7)), (10, 200), 12, 2)


def simulate_weak_moves(random: Random) -> Sample:
    return simulate_motion(random, int(random.integers(2, 7)), (1, 1500), 20, 0.6)


def simulate_keypoints(
    random: Random, size: tuple[int, int], shape: tuple[int, int], noise: float, outliers: float
) -> Sample:
    """Six keypoints, of which a share `outliers` lie anywhere within two bodies."""
    dim, states = size
    path = draw_sticky_path(random, states, 30, *shape)
    a = np.array([draw_rotation(random, dim, 0.15 + 0.25 * state) for state in range(states)])
    x = 0.4 * random.standard_normal((*shape, dim, 1))
    for t in range(1, shape[1]):
        x[:, t] += a[path[:, t]] @ x[:, t - 1]
    loadings = random.standard_normal((dim, len(BODY), 2)) @ [0.6, 0.6j]
    pose = BODY + x[..., 0] @ (loadings - loadings.mean(axis=1, keepdims=True))
    trajectory = simulate_trajectory(random, states, path, 1.5)
    points = trajectory[..., :2] @ [[1], [1j]] + np.exp(1j * trajectory[..., 2:]) * pose
    points += noise * random.standard_normal((*points.shape, 2)) @ [1, 1j]
    points += (random.random(points.shape) < outliers) * (
        random.uniform(-45, 45, (*points.shape, 2)) @ [1, 1j]
    )
    y = np.stack([points.real, points.imag], axis=-1).reshape(*shape, -1)
    return Sample(y, dim, states, path, KEYPOINT_COLUMNS)


def draw_pose_size(random: Random) -> tuple[int, int]:
    return int(random.integers(2, 5)), int(random.integers(2, 5))


def simulate_clean_keypoints(random: Random) -> Sample:
    return simulate_keypoints(random, draw_pose_size(random), (1, 2000), 0.2, 0)


def simulate_outlier_keypoints(random: Random) -> Sample:
    return simulate_keypoints(random, draw_pose_size(random), (2, 1000), 0.2, 0.05)


def simulate_noisy_keypoints(random: Random) -> Sample:
    return simulate_keypoints(random, draw_pose_size(random), (1, 800), 0.8, 0.02)


MOTION_FAMILIES: dict[str, Family] = {
    "distinct moves": simulate_distinct_moves,
    "many animals": simulate_many_animals,
    "faint moves": simulate_weak_moves,
}
KEYPOINT_FAMILIES: dict[str, Family] = {
    "clean keypoints": simulate_clean_keypoints,
    "5% outliers": simulate_outlier_keypoints,
    "blurred and short": simulate_noisy_keypoints,
}
