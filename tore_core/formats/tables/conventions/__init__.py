"""Works out what a table leaves unsaid."""
