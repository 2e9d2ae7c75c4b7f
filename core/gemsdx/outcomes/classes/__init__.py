"""Diagnoses: probabilities, plausible sets, no-calls and thresholds."""
