"""Finding the parts of a harness that do not earn their tokens."""
