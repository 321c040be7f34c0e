"""The `tore` command: one module per subcommand."""
