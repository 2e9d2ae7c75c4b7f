"""Where a lab's classes lie among a model's scores, from samples that may have no diagnosis.

The scores are taken as a mixture of normal classes. Before the samples are seen, the classes lie
about as in training, somewhat closer together, and about where the lab's mean profile puts them.
Gibbs sampling then gives their centres with the doubt that remains. Maximum likelihood would not
do: with a few dozen samples it settles on any two lumps, and is sure of them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gemsdx.arrays import Floats, Ints

# Classes in another lab are this share as far apart as among held-out samples, give or take.
_GAP, _GAP_DOUBT = 0.85, 0.25
# In units of the gap: how far each class strays on its own, and the least doubt of their middle.
_STRAY, _MIDDLE_DOUBT = 0.35, 0.15
# What the training variance is worth in samples, and so too a class's share and a stated mix.
_VARIANCE_SAMPLES, _CLASS_SAMPLES, _MIX_SAMPLES = 15, 1.0, 100
# Real classes are not normal, and more undiagnosed samples than this would only show that. Each
# chain draws its own.
_UNDIAGNOSED, _DIAGNOSED = 40, 200
_CHAINS, _STEPS = 64, 40


class Expected(NamedTuple):
    """The classes' `centres` about their `middle`, a sample's `covariance`, and the middle's."""

    centres: Floats
    covariance: Floats
    middle: Floats
    doubt: Floats


class Mixture(NamedTuple):
    """Scores @ `weights` + `biases` are the log odds of equally common classes.

    `centres` are the classes' mean scores, `members` each sample's chance of each class, and
    `mixes` are draws of the samples' class mix.
    """

    weights: Floats
    biases: Floats
    centres: Floats
    members: Floats
    mixes: Floats


def fit_mixture(scores: Floats, codes: Ints, expected: Expected, mix: Floats | None) -> Mixture:
    """`codes` are the samples' classes, or -1. `mix` is that of the undiagnosed ones, if stated."""
    axes = _discriminants(expected)
    values, known = scores @ axes, expected.centres @ axes
    k, gaps = len(known), 2 * known.std(axis=0) + 1e-3
    doubt = np.diag(axes.T @ expected.doubt @ axes) + (_MIDDLE_DOUBT * gaps) ** 2
    # For each axis, the prior of the classes' places on it.
    together = _GAP_DOUBT**2 * known.T[:, :, None] * known.T[:, None, :]
    # Two classes that training could hardly tell apart must not be pulled onto different lumps.
    nearest = np.sort(np.linalg.norm(known - known[:, None], axis=2), axis=1)[:, 1] + 1e-3
    apart = (_STRAY * np.minimum(gaps[:, None], nearest))[:, :, None] ** 2 * np.eye(k)
    precision = np.linalg.inv(doubt[:, None, None] + together + apart)
    pull = np.einsum("dkl,ld->dk", precision, expected.middle @ axes + _GAP * known)
    prior = np.full(k, _CLASS_SAMPLES) if mix is None else _MIX_SAMPLES * mix + 1e-2

    rng = np.random.default_rng(0)
    parts = [(codes < 0, max(_UNDIAGNOSED, 5 * k)), (codes >= 0, max(_DIAGNOSED, 5 * k))]
    rows = np.hstack(
        [
            rng.permuted(np.tile(np.flatnonzero(part), (_CHAINS, 1)), axis=1)[:, :most]
            for part, most in parts
        ]
    )
    seen, given = values[rows], codes[rows]
    shares = rng.dirichlet(prior, _CHAINS)
    centres = values.mean(axis=0) + _GAP * (known - (shares @ known)[:, None])
    variances, draws = np.ones((_CHAINS, len(gaps))), []
    for _ in range(_STEPS):
        odds = _log_odds(seen, centres, variances, shares)
        drawn = (odds + rng.gumbel(size=odds.shape)).argmax(axis=2)
        members = np.eye(k)[np.where(given < 0, drawn, given)]
        counts = members.sum(axis=1)
        shares = rng.gamma(prior + (members * (given < 0)[:, :, None]).sum(axis=1)) + 1e-12
        sure = precision + (counts[:, None, :] / variances[:, :, None])[..., None] * np.eye(k)
        sums = pull + np.einsum("cnk,cnd->cdk", members, seen) / variances[:, :, None]
        noise = np.linalg.cholesky(sure) @ rng.normal(size=(*sums.shape, 1))
        centres = np.linalg.solve(sure, sums[..., None] + noise)[..., 0].transpose(0, 2, 1)
        squares = np.square(seen - members @ centres).sum(axis=1) + _VARIANCE_SAMPLES
        variances = squares / rng.chisquare(_VARIANCE_SAMPLES + rows.shape[1], squares.shape)
        draws.append((centres, variances, shares, counts / rows.shape[1]))
    centres, variances, shares, mixes = map(np.concatenate, zip(*draws[_STEPS // 2 :], strict=True))

    # A new patient strays from a centre that is itself in doubt.
    mean = centres.mean(axis=0)
    strays = (centres - mean).reshape(-1, len(gaps))
    covariance = np.diag(variances.mean(axis=0)) + strays.T @ strays / len(strays)
    middle = mean.mean(axis=0)
    weights = np.linalg.solve(covariance, (mean - middle).T)
    biases = -np.einsum("kd,dk->k", mean + middle, weights) / 2
    last = slice(-_CHAINS, None)
    odds = _log_odds(values[None], centres[last], variances[last], shares[last])
    chances = np.exp(odds - odds.max(axis=2, keepdims=True))
    chances = (chances / chances.sum(axis=2, keepdims=True)).mean(axis=0)
    members = np.where(codes[:, None] < 0, chances, np.eye(k)[codes])
    return Mixture(axes @ weights, biases, mean @ weights + biases, members, mixes)


def _discriminants(expected: Expected) -> Floats:
    """The axes on which the classes differ, scaled so that a training class has variance 1."""
    k = len(expected.centres)
    least = 0.01 * np.trace(expected.covariance) / k + 1e-4 * expected.centres.var() + 1e-300
    whiten = np.linalg.inv(np.linalg.cholesky(expected.covariance + least * np.eye(k))).T
    return np.asarray(whiten @ np.linalg.svd(expected.centres @ whiten)[2][: k - 1].T)


def _log_odds(values: Floats, centres: Floats, variances: Floats, shares: Floats) -> Floats:
    """Chains x samples x classes."""
    scaled = centres / variances[:, None]
    own = np.log(shares) - (centres * scaled).sum(axis=2) / 2
    return np.asarray(values @ scaled.transpose(0, 2, 1) + own[:, None])
