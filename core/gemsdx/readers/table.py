"""Moved to `gemsdx.data.vocabulary`."""

from gemsdx.data.vocabulary import count as count
