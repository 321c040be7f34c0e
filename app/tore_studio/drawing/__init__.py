"""Arrays to pixels, for the screen, PNG and PDF alike."""
