"""What it takes to prepare the workspaces of a mined suite, against one `setup`."""
