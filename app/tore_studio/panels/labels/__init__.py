"""A recording's labels while it is open, and how they are drawn."""
