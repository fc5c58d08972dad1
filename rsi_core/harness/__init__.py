"""A harness as a value: reading it, changing it and validating a change."""
