"""A data set in the viewer: its list, what is read behind it, its thumbnails and its export."""
