"""Every guess about a table's layout: its header, its ids and orientation, and what is no value."""
