"""What the user has chosen, as plain immutable values. No Qt."""
