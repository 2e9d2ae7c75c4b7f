"""The API, a module for each of its subjects."""
