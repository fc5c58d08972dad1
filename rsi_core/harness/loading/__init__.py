"""What a host loads in a project: the files that decide it, and how the answer of the real host is read."""
