"""The fake host: a deterministic agent that calls no model."""
