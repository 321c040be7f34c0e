"""Opens recordings and workspaces in a viewer."""
