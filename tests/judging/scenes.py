"""Projects as dictionaries, and what their checks get of an agent's changes."""

import json
from dataclasses import dataclass

from rsi_core.judging import plan
from rsi_core.judging.judge import Rules


@dataclass(frozen=True)
class Text:
    data: bytes
    link: str | None = None


def link(target):
    return Text(b"", target)


def as_files(texts):
    return {
        path: text if isinstance(text, Text) else Text(text.encode())
        for path, text in texts.items()
        if text is not None
    }


def package(test, **more):
    return json.dumps({"name": "calc", **more, "scripts": {"test": test, **more.get("scripts", {})}})


@dataclass
class Checked:
    # The files that the check runs on.
    files: dict[str, Text]
    tampered: set[str]

    def text(self, path):
        return self.files[path].data.decode()


def checked(command, project, changes, hidden=None, **rules):
    """In `changes`, None deletes a file. `hidden` are the files that only the check has."""
    start, left = as_files(project), as_files(project | changes)
    expected = as_files(project | (hidden or {}))
    decided = plan.for_check(Rules(command, **rules), start, left, list(changes), expected)
    files = {path: file for path, file in expected.items() if path not in decided.taken}
    files |= {path: left[path] for path in decided.taken if path in left}
    return Checked(files | {path: Text(data) for path, data in decided.merged.items()}, decided.tampered)
