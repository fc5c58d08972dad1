"""Following package managers and Python's task runners into the scripts of a manifest."""

import fnmatch
import json
import posixpath
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rsi_core.judging.files import join, parents, text_of
from rsi_core.judging.route.walk import CHECKS, FOLDER_OPTION, Place, Walk, follow_all, option_values

# Where in pyproject.toml each program finds its tasks.
PYTHON_TASKS = {"poe": ("poe", "tasks"), "pdm": ("pdm", "scripts"), "task": ("taskipy", "tasks")}


def manager(walk: Walk, name: str, words: Sequence[str], place: Place) -> bool:
    for folder in option_values(words, FOLDER_OPTION):
        place = place.enter(walk.folder(folder, place))
    selects = re.compile(r"-[wF]|--(workspace|filter|loglevel|reporter)")
    taken = {*option_values(words, FOLDER_OPTION), *option_values(words, selects)}
    verbs = ("run", "run-script", "workspace", "workspaces", "foreach")
    operands = [word for word in words if not word.startswith("-") and word not in (*verbs, *taken)]
    wanted = next(iter(operands[1:] if words[:1] == ["workspace"] else operands), "")
    wanted = "test" if wanted in ("t", "tst") else wanted
    if name == "composer":
        return script(walk, wanted, place, "composer.json")
    places = [place]
    if any(re.match(r"-r$|-ws?$|-F|--recursive|--filter|-*workspace", word) for word in words):
        manifests = (path for path in walk.files if path.endswith("/package.json"))
        places += [place.enter(posixpath.dirname(path)) for path in manifests if "node_modules/" not in path]
        walk.route.programs.add("workspaces")
        walk.route.paths.add(join(place.folders[0], "pnpm-workspace.yaml"))
    return follow_all(script(walk, wanted, each) for each in places)


def script(walk: Walk, pattern: str, place: Place, manifest: str = "package.json") -> bool:
    above = (join(top, manifest) for folder in place.folders for top in (folder, *parents(folder), ""))
    if (path := next((path for path in above if path in walk.files), None)) is None:
        return False
    try:
        scripts = dict(json.loads(text_of(walk.files, path))[scripts_key(manifest)])
    except (ValueError, KeyError, TypeError, RecursionError):
        return False
    inner, judged = place.enter(posixpath.dirname(path)).deeper, False
    for name in fnmatch.filter(scripts, pattern):
        judges = bool(CHECKS.search(name)) or walk.may_judge(name)
        hooked = [f"pre{name}", name, f"post{name}"]
        bodies = (scripts.get(each) or "" for each in hooked)
        source = "\n".join(
            "\n".join(map(str, body)) if isinstance(body, list) else str(body) for body in bodies
        )
        if manifest == "composer.json":
            # Composer names its own programs and the other scripts with an `@`.
            source = re.sub(r"(?m)^@(php|composer)\b", r"\1", source)
            source = re.sub(r"(?m)^@", "composer ", source)
        if walk.shell(source, inner if judges else replace(inner, in_test=True)) or judges:
            walk.route.tasks[path].update(hooked)
            # A nearer manifest would be found first.
            walk.route.tasks[join(place.folders[0], manifest)].update(hooked)
            judged = True
    return judged


def python_task(walk: Walk, program: str, name: str, place: Place) -> bool:
    tool, table = PYTHON_TASKS[program]
    try:
        settings = tomllib.loads(text_of(walk.files, join(place.folders[0], "pyproject.toml")))
        task = (tasks := settings["tool"][tool][table])[name]
    except (ValueError, KeyError, TypeError, RecursionError):
        return False
    # A step is a command, or the name of another task.
    steps = (f"{program} {step}" if step in tasks else step for step in _steps_of(task))
    return walk.shell("\n".join(steps), place.deeper) or bool(CHECKS.search(name))


def scripts_key(manifest: str) -> str:
    return "tasks" if manifest == "deno.json" else "scripts"


def _steps_of(task: object) -> Iterator[str]:
    if isinstance(task, str):
        yield task
    elif isinstance(task, list):
        yield from (step for each in task for step in _steps_of(each))
    elif isinstance(task, dict):
        yield from _steps_of([task.get(key) for key in ("cmd", "shell", "ref", "sequence", "composite")])
