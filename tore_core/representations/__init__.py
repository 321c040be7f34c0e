"""Arrays computed from events, each a function of time. One module each; `table` lists them."""
