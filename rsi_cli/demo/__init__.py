"""The demo: a small example project, a task in it, and a scripted stand-in for a model."""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from rsi_core.errors import MissingProgram, RsiError

TASK = "A parcel that weighs exactly a band's limit is charged the next band's price. Fix it in shipping.py."
VERIFIER = "python3 check.py"
RULES = "AGENTS.md"
EXAMPLE = Path(__file__).with_name("example")


def create_example(
    folder: Path, settings: Mapping[str, object], rules: str = RULES, more: Sequence[Path] = ()
) -> None:
    """Make `folder` a git repository whose one commit holds the example project.

    `settings` has the content of each settings file by its path, and `rules` names the rules file. The files of the
    folders in `more` are added.
    """
    for source in (EXAMPLE, *more):
        shutil.copytree(
            source,
            folder,
            ignore=shutil.ignore_patterns("__pycache__"),
            # An installed package may be read-only, and the copy must not be.
            copy_function=shutil.copyfile,
            dirs_exist_ok=True,
        )
    (folder / RULES).rename(folder / rules)
    for path, content in settings.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(json.dumps(content, indent=2) + "\n")
    _git(folder, "init", "--template=", "--initial-branch=main")
    _git(folder, "add", "--force", ".")
    _git(folder, "commit", "--message=Price parcels by weight")


def _git(folder: Path, *arguments: str) -> None:
    # None of the user's configuration, so none of their hooks, signing or filters.
    environment = {
        "PATH": os.environ.get("PATH", os.defpath),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CONFIG_GLOBAL": os.devnull,
    }
    command = ["git", "-c", "user.name=rsi demo", "-c", "user.email=demo@example.invalid", *arguments]
    try:
        subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=True)
    except FileNotFoundError:
        raise MissingProgram("The demo needs git. Install it and try again.") from None
    except subprocess.CalledProcessError as error:
        raise RsiError(f"Could not create the example in {folder}: {error.stderr.strip()}") from None
