"""Each pixel's latest event times, brought to any position."""
