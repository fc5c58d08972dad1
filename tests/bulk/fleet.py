"""Repositories for a batch."""

import json
import shutil


def repository(user, name, files=None, **settings):
    """A folder with one commit."""
    folder = user.folder / "fleet" / name
    (folder / ".pi").mkdir(parents=True)
    contents = {
        "AGENTS.md": f"# {name}\n",
        ".pi/settings.json": json.dumps({"rsi": settings}),
        **(files or {}),
    }
    for path, text in contents.items():
        (folder / path).write_text(text)
    for command in (["init", "--initial-branch=main"], ["add", "."], ["commit", "--message=Begin"]):
        user.git(*command, cwd=folder)
    return folder


def remote(user, name, files=None, **settings):
    folder = repository(user, name, files, **settings)
    user.git("clone", "--bare", folder, bare := folder.with_suffix(".git"))
    shutil.rmtree(folder)
    return bare


def listed(user, *lines):
    (file := user.folder / "list.csv").write_text("\n".join(map(str, lines)))
    return file


def bulk(user, verb, *args, **options):
    return user.json("bulk", verb, *args, **options)


def by_name(report, field):
    return {row["repo"].rpartition("/")[2]: row[field] for row in report["repositories"]}
