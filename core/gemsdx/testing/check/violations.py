"""How a rule says that it was broken."""

from __future__ import annotations

import numpy as np

from gemsdx.arrays import Floats

# Differences are measured against the largest value. Sums in another order stay within this.
ROUNDING = 1e-7


class ContractViolation(Exception):
    """A plugin broke a rule. The message says what was seen, and how to mend it."""


class Unexportable(Exception):
    """A plugin has no ONNX form, which the contract allows."""


def require_same(found: Floats, wanted: Floats, otherwise: str, share: float = ROUNDING) -> None:
    """Raise a `ContractViolation` unless two arrays agree."""
    largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    if found.shape != wanted.shape or not np.allclose(
        found, wanted, rtol=0, atol=share * largest, equal_nan=True
    ):
        raise ContractViolation(otherwise)
