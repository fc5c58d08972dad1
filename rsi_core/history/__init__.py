"""A project's history as it travels between clusters: its records, and the files that hold them."""
