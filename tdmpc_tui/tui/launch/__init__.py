"""Starting new runs."""
