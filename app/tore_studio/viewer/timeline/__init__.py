"""What lies behind the timeline: the lanes' data, the playback clock and steps of events."""
