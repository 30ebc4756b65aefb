"""The starts and the updates of a Gaussian mixture's fit."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from statkern.cluster import seeding
from statkern.input import Floats
from statkern.mixture.covariances import FLOOR_FRACTION, regularise, typical_variances
from statkern.mixture.densities import HARD, Density, Kind, gaussians, isotropic
from statkern.mixture.em import POOLED, PRODUCTS, SQUARES, Estimates, Passes

STARTS = ("kmeans", "k-means++", "random", "random_from_data")
_ORDERS = {"full": PRODUCTS, "tied": POOLED, "diag": SQUARES, "spherical": SQUARES}


class Gaussians(NamedTuple):
    weights: Floats
    means: Floats
    covariances: Floats
    factors: Floats


def settle(passes: Passes, centres: Floats) -> Floats:
    """Where k-means ends from these centres, with its default limits."""
    return passes.lloyd.run(centres).centres


class Training:
    """Runs of EM on one source. They share the floors of the first start, so that their scores compare."""

    def __init__(
        self, passes: Passes, kind: Kind, components: int, reg_covar: float | None, random_state: object
    ) -> None:
        self.passes, self.kind, self.components, self.reg_covar = passes, kind, components, reg_covar
        self.random = seeding.as_random_state(random_state)
        # The clusters that the floors come from. An explicit reg_covar seldom needs them.
        self._clusters: Callable[[], Estimates] | None = None

    def start(self, method: str) -> Gaussians:
        passes, count, order = self.passes, self.components, _ORDERS[self.kind]
        if method == "kmeans":
            centres = settle(passes, self._seeds(method))
            found = passes.estimate(isotropic(centres, HARD), order, centres)
            self._clusters = self._clusters or (lambda: found)
        elif method == "random":
            centres, seed = np.tile(passes.mean, (count, 1)), int(self.random.randint(2**32, dtype=np.uint32))
            found = passes.estimate(isotropic(centres, 1), order, centres, seed=seed)
            self._clusters = self._clusters or partial(self._settled_clusters, found.means)
        else:
            centres = self._seeds(method)
            matrices = () if order == SQUARES else centres.shape[1:]
            scatter = np.zeros((1 if order == POOLED else count, centres.shape[1], *matrices))
            found = Estimates(0, np.full(count, 1 / count), centres, scatter)
            self._clusters = self._clusters or partial(self._settled_clusters, centres)
        return self._gaussians(found)

    def adopt(self, start: Gaussians) -> Gaussians:
        """A start that is given whole. Its clusters are the rows that each component is likeliest for."""
        self._clusters = partial(self._clusters_under, self._density(start), start.means)
        return start

    def update(self, current: Gaussians) -> tuple[Gaussians, float]:
        density, slack = self._density(current), self._floors if self.reg_covar is None else self.reg_covar
        found = self.passes.estimate(density, _ORDERS[self.kind], current.means, current.weights, slack=slack)
        return self._gaussians(found), found.score

    @cached_property
    def _sample(self) -> seeding.Sample:
        return seeding.starting_rows(self.passes.lloyd, self.components, self.random)

    @cached_property
    def _floors(self) -> Floats:
        assert self._clusters is not None
        within = self._clusters().within()
        return FLOOR_FRACTION * typical_variances(within, self.passes.variances, self.passes.mean)

    def _seeds(self, method: str) -> Floats:
        choose = seeding.random_seeds if method == "random_from_data" else seeding.greedy_seeds
        return self._sample.points(choose(self._sample, self.components, self.random))

    def _settled_clusters(self, seeds: Floats) -> Estimates:
        # Seeds may crowd into one cluster, and leave the gaps between clusters in the variance.
        centres = settle(self.passes, seeds)
        return self._clusters_under(isotropic(centres, 1), centres)

    def _clusters_under(self, density: Density, means: Floats) -> Estimates:
        return self.passes.estimate(density._replace(sharpness=HARD), SQUARES, means)

    def _density(self, current: Gaussians) -> Density:
        return gaussians(self.kind, current.weights, current.means, current.factors)

    def _gaussians(self, found: Estimates) -> Gaussians:
        spreads = regularise(self.kind, found, self.reg_covar, lambda: self._floors)
        return Gaussians(found.shares, found.means, *spreads)
