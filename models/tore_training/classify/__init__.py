"""The recipe for classification."""
