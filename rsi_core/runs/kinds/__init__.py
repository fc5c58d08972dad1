"""The kinds of run: for each, its request, its traits, its plan and its description."""
