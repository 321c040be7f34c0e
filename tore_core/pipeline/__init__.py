"""Specs describe values, and one evaluator works them out for the window, the commands and Python."""
