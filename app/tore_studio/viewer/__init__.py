"""Open recordings, playback, pictures and jobs. No widgets."""
