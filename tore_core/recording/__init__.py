"""Events, camera frames and the recordings that hold them."""
