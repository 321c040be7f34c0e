"""Prophesee's RAW and DAT, and the compression of its HDF5 files."""
