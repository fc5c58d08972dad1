"""What the tests of `rsi init` share."""


def begin(user, files):
    """Move the user to a new repository with these files."""
    user.cwd = user.project = user.folder / "fresh"
    for path, content in files.items():
        user.write(path, content)
    user.git("init")
    user.commit()
