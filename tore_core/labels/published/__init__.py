"""The labels that data sets come with. They are only ever read."""
