"""Searching a project's code for the names that its harness mentions."""

from rsi_core.harness.file_names import GENERATED
from rsi_core.harness.guards.references.project import PROSE


def in_code(where: str) -> list[str]:
    """Git's arguments for the lines that hold any line of its input, in the text files that are not prose.

    `where` is a commit, or `--untracked` for the working tree. Git exits 1 if it finds nothing.
    """
    others = (*(f"*{ending}" for ending in PROSE), *(f"{name}/**" for name in GENERATED))
    options = ["--fixed-strings", "-I", "-h", "--no-color", "--no-recurse-submodules", "-f", "-"]
    return ["grep", *options, where, "--", *(f":(exclude,glob)**/{each}" for each in others)]
