"""The contracts that every algorithm keeps, and how algorithms are found."""
