"""The one way to turn a commit or a checkout into files, for the CLI and for workers.

The files are those that `git clone --recurse-submodules` writes with git's default settings and Git LFS.
"""
