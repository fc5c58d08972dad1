"""The work that a suite's tasks and their rollouts touch, and whether a text is about other work."""

import re
from collections.abc import Iterable

from rsi_core.evidence import shell
from rsi_core.harness.guards.references.reference import evident_path
from rsi_core.record import Record
from rsi_core.text.words import words
from rsi_core.trajectory import Trajectory
from rsi_core.trials.suite import Task

# No command says more of its kind in further words.
_COMMAND_WORDS = 8


class Work(Record):
    """Small enough to store for each rollout. `together` joins any number."""

    # The words of the prompts.
    words: frozenset[str] = frozenset()
    commands: frozenset[str] = frozenset()
    paths: frozenset[str] = frozenset()
    skills: frozenset[str] = frozenset()


def of_suite(tasks: Iterable[Task], fixed: Iterable[str] = ()) -> Work:
    """`fixed` are the files that the tasks' known fixes change."""
    found = [Work(paths=frozenset(fixed))]
    for task in tasks:
        asked = Work(words=frozenset(words(task.prompt)), paths=_paths_in(task.prompt))
        found += [asked, _of_call(task.check)]
    return together(found)


def of_rollout(trajectory: Trajectory, changed: Iterable[str] = ()) -> Work:
    found = [Work(paths=frozenset(changed))]
    for call in (action.call for action in trajectory.actions):
        # A subagent is named in the arguments of a tool that has no kind.
        agents = [value for key, value in call.args.items() if "agent" in key and isinstance(value, str)]
        used = Work(paths=frozenset(call.paths), skills=frozenset([*call.loaded_skills, *agents]))
        found += [used, _of_call(call.command)]
    return together(found)


def together(works: Iterable[Work]) -> Work:
    each = list(works)
    return Work(
        **{name: frozenset().union(*(getattr(one, name) for one in each)) for name in Work.model_fields}
    )


def _of_call(call: str) -> Work:
    commands = shell.commands(call)
    run = (" ".join(each.bare.split()[:_COMMAND_WORDS]) for each in commands if each.role == "runs")
    # To list a folder is not to work in it.
    named = " ".join(each.text for each in commands if each.role != "incidental")
    return Work(commands=frozenset(run), paths=_paths_in(named))


def _paths_in(text: str) -> frozenset[str]:
    return frozenset(filter(None, (evident_path(word.rstrip(".")) for word in re.findall(r"[\w./-]+", text))))
