"""For plugin authors: the contract check and the scaffold."""
