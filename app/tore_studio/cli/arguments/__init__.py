"""What several commands take alike."""
