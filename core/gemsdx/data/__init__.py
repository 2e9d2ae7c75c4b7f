"""The Dataset, its features and provenance, and the matching of names."""
