"""One module for each command of `gems`."""
