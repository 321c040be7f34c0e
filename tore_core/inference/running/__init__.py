"""Runs a network on a recording as its card says: the inputs, their size, the steps and the state."""
