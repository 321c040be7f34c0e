"""A seeded event-camera model and scenes to point it at."""
