"""The steps that only a batch leads to."""
