"""How far a result can be trusted: intervals, probabilities, no-calls and checks."""
