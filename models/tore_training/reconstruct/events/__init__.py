"""The recipe of the `events` reconstruction model, which sees both sides of a moment."""
