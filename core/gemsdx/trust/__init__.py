"""How far a result can be trusted, whatever the outcome: intervals, novelty, calls and checks."""
