"""How much code a task's commit changed, and whether its prompt says enough for that."""

import re
from collections.abc import Sequence

from rsi_cli.project import git
from rsi_cli.project.location import Project
from rsi_core.judging import names
from rsi_core.text import storable
from rsi_core.text.words import words
from rsi_core.trials import coverage
from rsi_core.trials.suite import Extent, Task
from rsi_core.trials.views import Coverage
from rsi_core.trials.withheld import matching

NOT_CODE = re.compile(
    r"(?:^|/)(?:\.|docs?/)|(?:^|/)[^./]*$|\.(?:md|rst|txt|adoc|lock|json|ya?ml|toml|cfg|ini|in|png|jpe?g|svg)$",
    re.I,
)
# docs/how-to/trials.md has the check of this number on real histories.
LINES_PER_WORD = 15
_NAMED_FILES = 20
# An agent can follow none of these: addresses, and the names of issues and commits.
_REFERENCE = re.compile(r"https?://\S+|#\d+|\b[A-Z]{2,}-\d+\b|\b(?=[a-f]*\d)[0-9a-f]{7,64}\b")
_SAYS_NOTHING = words(
    "add added address bug bugfix bump change chore clean cleanup close code comments commit dependencies deps feat "
    "feature feedback findings fix hotfix improve issue lint merge minor misc more new pr refactor request resolve "
    "revert reverts review small some stuff support test tweak typo up update upgrade various wip"
)


def of(here: Project, task: Task) -> Extent | None:
    """The code that `check_ref` changed, without tests and documents. None if git does not have it."""
    if not (task.check_ref and here.in_git):
        return None
    ends = (f"{ref}^{{commit}}" for ref in (task.ref or "HEAD", task.check_ref))
    form = ("-r", "-z", "--numstat", "--no-renames", "--relative", "--end-of-options")
    if (listed := git.ask(here.folder, "diff-tree", *form, *ends, "--")) is None:
        return None
    rows = (row.split("\t", 2) for row in listed.split("\0")[:-1])
    lines = {path: int(added) + int(removed) for added, removed, path in rows if added != "-"}
    others = matching(task.check_files, "", lines)
    code = [path for path in lines if not (path in others or names.is_test(path) or NOT_CODE.search(path))]
    largest = sorted(code, key=lambda path: -lines[path])[:_NAMED_FILES]
    return (
        Extent(files=list(map(storable, largest)), lines=sum(lines[path] for path in code)) if code else None
    )


def covers(here: Project, tasks: Sequence[Task]) -> Coverage:
    return coverage.of([(task, of(here, task)) for task in tasks])


def is_thin(prompt: str, extent: Extent | None) -> bool:
    """Whether the prompt says too little for an agent to tell what so much code should do."""
    telling = words(_REFERENCE.sub(" ", prompt)) - _SAYS_NOTHING
    return not telling or (extent is not None and extent.lines > LINES_PER_WORD * len(telling))
