"""Projects whose host loads more, or less, than their harness."""

import json

import rsi_hosts


def skill(name, description=None):
    return f"---\nname: {name}\ndescription: {description or f'All about {name}.'}\n---\n\nRun the checks.\n"


def put(root, files):
    """A value that begins with `-> ` makes a link."""
    for path, text in files.items():
        (target := root / path).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(text, dict):
            target.write_text(json.dumps(text))
        elif text.startswith("-> "):
            target.symlink_to(text.removeprefix("-> "))
        else:
            target.write_text(text)


def declare(user, host="pi", **keys):
    """Set keys of the host's own in the project's settings."""
    file = user.cwd / rsi_hosts.layout_of(host).settings
    file.write_text(json.dumps({"rsi": json.loads(file.read_text())["rsi"], **keys}))
