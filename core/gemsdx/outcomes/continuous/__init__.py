"""A number, such as a drug response."""
