"""`tore train`: one module for each task."""
