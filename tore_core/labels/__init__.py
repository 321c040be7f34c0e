"""What people mark in a recording: bookmarks, segments, boxes and joints."""
