"""The recipe for the lifter, which turns 2D tracks into a 3D skeleton."""
