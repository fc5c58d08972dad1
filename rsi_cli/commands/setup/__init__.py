"""The commands that set up a project, a login or a cluster."""
