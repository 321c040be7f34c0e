"""Sets pictures as a figure for print. Lengths are in units of which the text's size is `lettering.SIZE`."""
