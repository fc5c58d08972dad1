"""A run's settings: their types, their files, and the limits on an untrusted repository's."""
