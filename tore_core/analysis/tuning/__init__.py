"""Which K, τ and τ′ suit a recording: the ages in its volume, and values suggested by its timing."""
