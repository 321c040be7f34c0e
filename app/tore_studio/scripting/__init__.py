"""What scripts and notebooks call: `view` and `figure`."""
