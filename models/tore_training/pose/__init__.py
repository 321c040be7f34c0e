"""The recipe for 2D pose: a network that finds a person, and one that places the joints."""
