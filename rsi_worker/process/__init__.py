"""Starting, limiting and ending programs."""
