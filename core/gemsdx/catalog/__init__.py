"""Finding the installed plugins, and resolving their grids."""
