"""Moves of a family's curves in terms of forward rates, in which a twist or a curvature is easy to state."""

import numpy as np

from risk.core.arrays import Floats
from risk.pricing.revaluation.model_runs import ModelFamily


class Segments:
    """The stretches between a family's pillars. A move shifts the forward rate evenly on each.

    Attributes
    ----------
    forwards, inputs : array
        The matrix that gives those shifts in bp from the family's inputs, and its inverse.
    parallel : array
        The inputs of a parallel shift of 1 bp.
    shapes : array, segment x 2
        The forward shifts of a twist, which is linear in the log of time, and of a curvature, its square.
    """

    def __init__(self, family: ModelFamily) -> None:
        ends = family.pillar_years
        first = np.isin(np.arange(len(ends)), np.cumsum([0, *(len(c.tenors) for c in family.curves)]))
        begins = np.where(first, 0, np.roll(ends, 1))
        steps = np.eye(len(ends)) - np.eye(len(ends), k=-1) * ~first[:, None]
        self.forwards = -1e4 * steps / (ends - begins)[:, None]
        self.inputs, self.parallel = np.linalg.inv(self.forwards), ends / -1e4
        twist = np.log((1 + (begins + ends) / 2) / 7)  # zero at six years
        self.shapes = np.column_stack([twist, twist**2])

    def distances(self, level: Floats) -> Floats:
        """Row x axis: points whose distances are the usual gaps between levels, in units of a usual shift.

        `level` has each level's weights on the inputs. A move of forward rates is modelled as a random walk
        along the curve, with a standard deviation of half a shift for each unit of log time. The gap between
        two levels then depends on the difference between their cumulative weights.
        """
        order = np.argsort(twist := self.shapes[:, 0], kind="stable")
        return (level @ self.inputs)[:, order].cumsum(axis=1)[:, :-1] * np.sqrt(np.diff(twist[order])) / 2

    def shape_weights(self, level: Floats) -> Floats:
        """Row x shape x input: regressions of the forward moves on the shapes, weighted as by each level."""
        shares = np.abs(level @ self.inputs) + 1e-3
        terms = np.column_stack([self.shapes, np.ones(len(self.shapes))])
        weighted = terms.T * shares[:, None]
        return (np.linalg.pinv(weighted @ terms, hermitian=True) @ weighted)[:, :-1] @ self.forwards
