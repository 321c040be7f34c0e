"""`tore evaluate`: one module for each task."""
