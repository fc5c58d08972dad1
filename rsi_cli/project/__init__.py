"""The current project: its files, its settings and its host."""
