"""The project that the user stands in: its files, its settings and its host."""
