"""Bivariate normal mixtures, and the integrated squared error of estimates of them."""

import subprocess
from dataclasses import dataclass
from functools import cache

import numpy as np

_R_LOOP = """
suppressMessages(library(ks)); input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  cat(Hpi(matrix(scan(text = line, quiet = TRUE), ncol = 2, byrow = TRUE)), "\\n"); flush(stdout())
}
"""


@dataclass(frozen=True)
class Mixture:
    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    @classmethod
    def of(cls, entry):
        return cls(*(np.array(entry[key], dtype=float) for key in ("weights", "means", "covs")))

    @classmethod
    def at_random(cls, rng):
        """One to five components, with deviations of 0.3 to 1 and correlations up to ±0.8."""
        count = rng.integers(1, 6)
        deviations = np.exp(rng.uniform(np.log(0.3), 0, (count, 2)))
        correlations = np.where(np.eye(2), 1, rng.uniform(-0.8, 0.8, (count, 1, 1)))
        covariances = correlations * deviations[:, :, None] * deviations[:, None, :]
        return cls(rng.dirichlet([4] * count), rng.uniform(-2, 2, (count, 2)), covariances)

    def draw(self, rng, rows):
        own = rng.choice(len(self.weights), rows, p=self.weights)
        factors = np.linalg.cholesky(self.covariances)[own]
        return self.means[own] + np.einsum("nij,nj->ni", factors, rng.standard_normal((rows, 2)))

    def density(self, points, blur=0):
        parts = zip(self.weights, self.means, self.covariances + blur, strict=True)
        return sum(weight * _normal(points - mean, spread) for weight, mean, spread in parts)

    def error(self, model):
        """By the midpoint rule on 200 × 200 cells that reach 4.5 deviations past each mean."""
        reach = 4.5 * np.sqrt(self.covariances[:, [0, 1], [0, 1]])
        low, high = (self.means - reach).min(axis=0), (self.means + reach).max(axis=0)
        grid = (low + np.outer(np.arange(200) + 0.5, high - low) / 200).T
        truth = self.density(np.stack(np.meshgrid(*grid, indexing="ij"), axis=-1))
        return ((model.evaluate(*grid) - truth) ** 2).mean() * np.prod(high - low)

    def kernel_error(self, x, bandwidth):
        """In closed form, for a Gaussian kernel with this bandwidth matrix."""
        parts = zip(self.weights, self.means, self.covariances, strict=True)
        own = sum(weight * self.density(mean, spread) for weight, mean, spread in parts)
        pairs = _normal(x[:, None] - x, 2 * bandwidth).mean()
        return pairs - 2 * self.density(x, bandwidth).mean() + own


def plug_in_bandwidth(x):
    """The matrix that ``Hpi`` of the R package ks chooses."""
    print(*x.ravel(), file=_r().stdin, flush=True)
    return np.array(_r().stdout.readline().split(), dtype=float).reshape(2, 2)


@cache
def _r():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen(["Rscript", "-e", _R_LOOP], **pipes)


def _normal(offsets, covariance):
    squares = ((offsets @ np.linalg.inv(covariance)) * offsets).sum(axis=-1)
    return np.exp(-squares / 2) / (2 * np.pi * np.sqrt(np.linalg.det(covariance)))
