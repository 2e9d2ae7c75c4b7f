"""Telling linear values from logarithms, and how deeply a sample was measured."""

from __future__ import annotations

from gemsdx.arrays import Array

# Logarithms, ratios and z-scores stay below this.
LARGEST_LOG = 50.0


def depth(X: Array) -> Array:
    """A column that is proportional to each sample's total, but hardly moved by a few genes."""
    xp = X.__array_namespace__()
    root = xp.mean(xp.sqrt(xp.abs(X)), axis=1, keepdims=True)
    return xp.where(root > 0, root * root, 1.0)
