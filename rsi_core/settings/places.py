"""Where a project keeps rsi's own files, whichever its host."""

FOLDER = ".rsi"
SETTINGS = f"{FOLDER}/settings.json"
SUITE = f"{FOLDER}/suite.toml"
LIBRARY = f"{FOLDER}/library"
# pi-harness-rsi's place for the library, which projects on its two hosts still use.
OLD_LIBRARY = ".pi/harness/library"


def is_own(path: str) -> bool:
    """Whether it is the settings or the suite in some project's `.rsi/`, or lies in its library."""
    return any(f"/{own}/" in f"/{path.lower()}/" for own in (SETTINGS, SUITE, LIBRARY))
