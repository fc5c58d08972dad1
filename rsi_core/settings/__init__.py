"""A run's settings: their types, their files, and how far a stranger's count."""
