"""EM for the CPT-v mixture on SciPy's sparse matrices: the yardstick for absentia-mixture.

It has the crate's cost, ratings x classes plus items x levels x classes, with the
paper's broad priors. Both products with the ratings run on compressed rows.
"""

from typing import Any

import numpy as np
from common import Array
from scipy import sparse


class Em:
    """A run on a users x items matrix of ratings from 1 to `levels`."""

    def __init__(self, log: Any, classes: int, levels: int = 5) -> None:
        users, items = log.shape
        cells = log.indices * levels + log.data.astype(log.indices.dtype) - 1
        ones = np.ones(log.nnz)
        shape = (users, items * levels)
        self.by_user = sparse.csr_array((ones, cells, log.indptr), shape)
        self.by_cell = self.by_user.T.tocsr()
        self.rated = self.by_cell.sum(1).reshape(items, levels).sum(0)
        self.theta: Array = np.full(classes, 1 / classes)
        draws = np.random.default_rng(0).uniform(1, 2, (items, levels, classes))
        self.beta: Array = draws / draws.sum(1, keepdims=True)
        self.mu: Array = np.full(levels, log.nnz / (users * items))

    def step(self) -> float:
        """One iteration. Returns the log-likelihood before it."""
        missed = self.beta * (1 - self.mu)[:, None]
        unrated = missed.sum(1, keepdims=True)
        table = np.log(self.beta / unrated).reshape(-1, len(self.theta))
        q = self.by_user @ table
        q += np.log(self.theta) + np.log(unrated).sum((0, 1))
        top = q.max(1, keepdims=True)
        q -= top
        np.exp(q, out=q)
        total = q.sum(1, keepdims=True)
        q /= total
        likelihood = (top + np.log(total)).sum() + self.rated @ np.log(self.mu)

        sizes = q.sum(0)
        counts = (self.by_cell @ q).reshape(self.beta.shape)
        missed *= (sizes - counts.sum(1, keepdims=True)) / unrated
        counts += missed
        counts += 1
        self.beta = counts / counts.sum(1, keepdims=True)
        self.theta = (sizes + 1) / (sizes + 1).sum()
        self.mu = (self.rated + 1) / (self.rated + missed.sum((0, 2)) + 2)
        return float(likelihood)
