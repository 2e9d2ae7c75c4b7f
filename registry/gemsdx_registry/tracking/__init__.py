"""The workspace, and the runs logged in it."""
