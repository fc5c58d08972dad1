"""Converting a file as a clone has it on disk into the blob that a commit holds."""

import os
import posixpath
from pathlib import Path

from rsi_core.errors import Refused
from rsi_core.harness.folder import locate
from rsi_core.harness.surface import Change
from rsi_git.repository import Git, options
from rsi_git.writing import DEFAULTS, NO_FILTER


def store(git: Git, parent: str, change: Change, scratch: Path) -> str:
    """Returns the name of a new blob with the change's new bytes. `scratch` is an empty folder."""
    assert change.after is not None
    path, folder = posixpath.normpath(change.real), scratch / "files"
    env = {"GIT_INDEX_FILE": str(scratch / "index"), "GIT_WORK_TREE": str(folder), "GIT_ATTR_NOSYSTEM": "1"}

    def run(*args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(git(*options(DEFAULTS | {"core.safecrlf": "false"}), *args, stdin=stdin, env=env))

    def stored() -> str:
        return "".join(run("ls-files", "--stage", "--", path).split(" ")[1:2])

    def unconverted(data: bytes, *flags: str) -> str:
        return run("hash-object", *flags, "--no-filters", "--stdin", stdin=data).strip()

    (file := locate(folder, path)).parent.mkdir(parents=True)
    run("read-tree", parent)
    answers = run("check-attr", "--cached", "-z", "filter", "--", path).split("\0")
    if (name := answers[2]) not in NO_FILTER:
        raise Refused(
            f'The project\'s .gitattributes passes {path} through the filter "{name}", which rsi does not run for a '
            "push. Start the run in a checkout, adopt there, and commit the change yourself."
        )
    # Git would convert a file that was committed against its attributes, and so change lines that nobody approved.
    if change.before and stored() == unconverted(change.before.data):
        return unconverted(change.after.data, "-w")
    file.write_bytes(change.after.data)
    run("update-index", "--add", "--replace", "--", path)
    return stored()
