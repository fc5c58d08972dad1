"""What kind of work a suite covers. A result on it says little about any other kind."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import median_low

from rsi_core.text import count, one_line
from rsi_core.trials.suite import Extent, Packed, Task
from rsi_core.trials.views import Coverage

_SUFFIXES = {
    "Python": "py pyi",
    "JavaScript": "js jsx mjs cjs",
    "TypeScript": "ts tsx mts cts",
    "Go": "go",
    "Rust": "rs",
    "Ruby": "rb",
    "PHP": "php",
    "Java": "java",
    "Kotlin": "kt kts",
    "Scala": "scala",
    "C#": "cs",
    "Swift": "swift",
    "C": "c",
    "C++": "cc cpp cxx hpp",
    "shell": "sh bash zsh",
    "SQL": "sql",
}
_LANGUAGES = {f".{suffix}": name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_INTENT = re.compile(
    r"\b(?:(?P<fixes>(?:bug|hot)?fix(?:e[sd])?|bugs?|correct|repair|prevent|avoid|crash(?:es)?|regression|wrong)"
    r"|(?P<features>feat(?:ure)?|add(?:s|ed)?(?!\W+tests?\b)|implement|introduce|support|allow))\b",
    re.I,
)
# The sentence names so many languages, and so many folders.
_NAMED = 3


def of(tasks: Sequence[tuple[Task, Extent | None]]) -> Coverage:
    """Each task comes with the extent of its commit, if it has one."""
    commits = [task for task, _ in tasks if task.check_ref]
    intents, planted = Counter(map(_intent, commits)), sum(bool(task.fault) for task, _ in tasks)
    extents = [known for task, extent in tasks if (known := _of_fault(task) or extent)]
    lines = [each.lines for each in extents]
    found = Coverage(
        sentence="",
        tasks=len(tasks),
        planted=planted,
        commits=len(commits),
        fixes=intents["fixes"],
        features=intents["features"],
        languages=_tally(map(_language, each.files) for each in extents),
        folders=_tally(map(_folder, each.files) for each in extents),
        median_lines=median_low(lines) if lines else None,
        most_lines=max(lines, default=None),
    )
    return {**found, "sentence": _sentence(found)}


def of_packed(suite: Iterable[Packed]) -> Coverage:
    return of([(each.task, each.extent) for each in suite])


def _of_fault(task: Task) -> Extent | None:
    if not (fault := task.fault):
        return None
    return Extent(files=[fault.file], lines=len(fault.old.splitlines()) + len(fault.new.splitlines()))


def _intent(task: Task) -> str | None:
    """A mined task's id keeps its commit's subject after the prompt is rewritten."""
    found = _INTENT.search(task.id) or _INTENT.search(task.prompt.partition("\n")[0])
    return found.lastgroup if found else None


def _language(path: str) -> str | None:
    return _LANGUAGES.get(posixpath.splitext(path)[1].lower())


def _folder(path: str) -> str:
    return "/".join(path.split("/")[:-1][:2]) or "."


def _tally(of_each_task: Iterable[Iterable[str | None]]) -> dict[str, int]:
    times = Counter(name for names in of_each_task for name in set(names) if name)
    return dict(sorted(times.items(), key=lambda each: (-each[1], each[0])))


def _sentence(found: Coverage) -> str:
    planted, commits, fixes, features = found["planted"], found["commits"], found["fixes"], found["features"]
    others, unsure = found["tasks"] - planted - commits, commits - fixes - features
    intents = [f"{fixes} fix{'' if fixes == 1 else 'es'}"] if fixes else []
    intents += [count(features, "feature")] if features else []
    intents += [count(unsure, "other")] if unsure and intents else []
    kinds = [count(planted, "planted fault")] if planted else []
    kinds += (
        [count(commits, "real commit") + (f" ({', '.join(intents)})" if intents else "")] if commits else []
    )
    kinds += [f"{count(others, 'task')} without a known solution"] if others else []
    said = f"The work is {_listed(kinds)}" if kinds else "There is no task"
    if (median := found["median_lines"]) is None:
        return f"{said}."
    languages = list(found["languages"])
    folders = ["the top folder" if name == "." else f"{one_line(name, 60)}/" for name in found["folders"]]
    where = "".join(f" in {_first(names)}," for names in (languages, folders) if names)
    most = f" and at most {found['most_lines']:,}" if found["most_lines"] != median else ""
    return f"{said}; the solutions are{where} typically {count(median, 'changed line')}{most}."


def _first(names: list[str]) -> str:
    return _listed([*names[:_NAMED], f"{len(names) - _NAMED} more"] if len(names) > _NAMED else names)


def _listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]
