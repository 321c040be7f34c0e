"""The kinds of lane. `table.py` lists them."""
