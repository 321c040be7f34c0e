"""The panel that shows any model's result, and the layouts that compare models."""
