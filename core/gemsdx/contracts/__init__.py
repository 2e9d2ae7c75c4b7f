"""What every plugin implements, and all that it may look at."""
