"""The bundle's `tore`."""

import multiprocessing
import os
import sys

import platformdirs

# Numba would otherwise keep its compiled kernels beside their source, inside the bundle.
os.environ.setdefault("NUMBA_CACHE_DIR", str(platformdirs.user_cache_path("tore-studio", False) / "kernels"))

if __name__ == "__main__":
    multiprocessing.freeze_support()  # a batch's workers start as this same program

    from tore_studio.cli.main import main

    sys.exit(main())
