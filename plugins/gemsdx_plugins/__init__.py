"""The built-in algorithms, found through the `gemsdx` entry-point group like any other."""
