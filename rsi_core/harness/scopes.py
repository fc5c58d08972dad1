"""The globs in a rule's frontmatter that hold it back until the agent reads a matching file."""

import re


def patterns(text: str, key: str) -> list[str]:
    """They stand in a list or between commas, often unquoted. A rule for `**` alone is not held back, so has none."""
    found = re.match(rf"---[ \t]*\n(?:(?!---).*\n)*?{key}[ \t]*:(.*(?:\n(?:[ \t]|- ).*)*)", text)
    listed = re.sub(r"(?m)^[ \t]*- |(?<!\S)#.*|\A\s*\[|\]\s*\Z", "", found[1]) if found else ""
    globs = [glob.strip(" \t\"'") for glob in re.findall(r"(?:\{[^{}]*\}|[^,\n])+", listed)]
    return [] if set(globs) <= {"", "**"} else list(filter(None, globs))
