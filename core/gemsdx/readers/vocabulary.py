"""Moved to `gemsdx.data.vocabulary`."""

from gemsdx.data.vocabulary import find as find
