"""The event probability mask, which labels the events of a camera that only rotates."""
