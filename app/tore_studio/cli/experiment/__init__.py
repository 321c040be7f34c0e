"""`tore experiment`: one module for each of the papers' tables."""
