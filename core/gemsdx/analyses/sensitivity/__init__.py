"""The sensitivity suite: whole nested searches on disturbed data, and what they show."""
