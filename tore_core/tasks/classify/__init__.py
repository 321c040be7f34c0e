"""What a recording shows."""
