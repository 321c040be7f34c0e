"""Events as rows or columns: text, NumPy, MATLAB and HDF5."""
