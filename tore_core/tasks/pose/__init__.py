"""People's joints, in 2D and 3D."""
