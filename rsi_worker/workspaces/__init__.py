"""The private copies of a project in which agents and checks run."""
