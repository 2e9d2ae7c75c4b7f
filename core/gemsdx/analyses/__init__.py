"""Analyses that stand on finished searches: comparing methods, and the sensitivity suite."""
