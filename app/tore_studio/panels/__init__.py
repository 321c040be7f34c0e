"""What each kind of panel shows, worked out as plain arrays. One module a kind; `table` lists them. No Qt."""
