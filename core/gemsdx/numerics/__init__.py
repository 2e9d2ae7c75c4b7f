"""Compiled loops: the jit, explicit vectors and Gram matrices."""
