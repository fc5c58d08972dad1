"""Running agents and editors, on any host."""
