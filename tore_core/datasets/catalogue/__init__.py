"""A data set as a list of samples, with what each holds and what is wrong with it."""
