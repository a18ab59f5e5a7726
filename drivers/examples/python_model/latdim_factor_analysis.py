"""Factor analysis: y = W z + mean + noise, with z ~ N(0, I)."""

import latdim
import numpy as np
from latdim import Candidate, DataView, Json
from numpy.random import Generator


class FactorAnalysis(latdim.ModelPlugin):
    """independent steps, with a noise variance for each channel"""

    def get_search_space(self) -> Json:
        # Beyond Ledermann's bound, the factors are not identifiable.
        p = self.data.channels
        return {"dim": (0, int(p + 0.5 - np.sqrt(2 * p + 0.25))), "starts": 3}

    def count_parameters(self, candidate: Candidate) -> int:
        # Only identifiable parameters count, so the rotations of the factors are subtracted.
        dim = candidate.dim
        return self.data.channels * (dim + 2) - dim * (dim - 1) // 2

    def initialize_parameters(self, candidate: Candidate, rng: Generator) -> Json:
        y = self.data.values
        W = y.std(axis=0)[:, None] * rng.standard_normal((y.shape[1], candidate.dim)) / 2
        return {"W": W, "mean": y.mean(axis=0), "noise": y.var(axis=0)}

    def compute_log_likelihood(self, params: Json) -> float:
        y = self.data.values - params["mean"]
        covariance = params["W"] @ params["W"].T + np.diag(params["noise"])
        log_det = np.linalg.slogdet(2 * np.pi * covariance)[1]
        return float(-(len(y) * log_det + np.trace(np.linalg.solve(covariance, y.T @ y))) / 2)

    def run_em_step(self, params: Json) -> tuple[Json, float]:
        y, W = self.data.values - params["mean"], params["W"]
        S = y.T @ y / len(y)
        gain = np.linalg.solve(W @ W.T + np.diag(params["noise"]), W)
        yz = S @ gain
        W = np.linalg.solve(np.eye(W.shape[1]) + gain.T @ (yz - W), yz.T).T
        noise = np.maximum(np.diag(S - W @ yz.T), 1e-6 * np.diag(S))
        updated = {"W": W, "mean": self.data.values.mean(axis=0), "noise": noise}
        return updated, self.compute_log_likelihood(params)

    # The two methods below are optional. They give `infer`, `simulate` and their plots.
    def infer_posterior(self, params: Json, request: Json) -> Json:
        W = params["W"]
        gain = np.linalg.solve(W @ W.T + np.diag(params["noise"]), W)
        return {"smoothed_means": (self.data.values - params["mean"]) @ gain}

    @staticmethod
    def simulate_data(params: Json, layout: DataView, rng: Generator) -> Json:
        W = params["W"]
        z = rng.standard_normal((layout.steps, W.shape[1]))
        noise = rng.standard_normal((layout.steps, len(W))) * np.sqrt(params["noise"])
        return {"observations": z @ W.T + params["mean"] + noise, "latents": z}
