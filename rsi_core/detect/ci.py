"""The shell that a project's CI runs, on GitHub or GitLab."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from rsi_core.detect.findings import Unreadable, load, table
from rsi_core.detect.snippets import Snippet

_ELSEWHERE = re.compile(r"(?i)publish|deploy|release|pages|windows|\bdocs?\b|lint")
# Left as it is, an expression would break the shell around it. As a variable, it rules out only its own command.
_EXPRESSION = re.compile(r"\$\{\{.*?\}\}", re.S)


def snippets(root: Path, notes: list[str]) -> list[Snippet]:
    """One for each job, those that are named for tests first. A file that cannot be read adds to `notes`."""
    jobs = []
    for path in [*sorted((root / ".github/workflows").glob("*.y*ml")), root / ".gitlab-ci.yml"]:
        try:
            content = load(path, _parse)
        except Unreadable as error:
            notes.append(str(error))
            continue
        for name, parts in (_gitlab if path.parent == root else _github)(content, root):
            title = f"{path.stem} {name}"
            if not _ELSEWHERE.search(name if "test" in name.lower() else title):
                reason = f"the job {name} in {path.relative_to(root)} runs it"
                snippet = Snippet(parts, reason, only_with_tests=True)
                jobs.append(("test" not in name.lower(), "test" not in title.lower(), snippet))
    return [snippet for *_, snippet in sorted(jobs, key=lambda job: job[:2])]


def _parse(text: str) -> Any:
    # This loader builds only strings, lists and mappings, whatever tags the file has, such as GitLab's !reference.
    return next(yaml.load_all(text, yaml.BaseLoader), None)


def _github(workflow: dict[str, Any], root: Path) -> Iterator[tuple[str, list[tuple[Path, str]]]]:
    for name, job in table(workflow, "jobs").items():
        defaults = table(workflow, "defaults", "run") | table(job, "defaults", "run")
        steps = [defaults | table(step) for step in _listed(table(job).get("steps"))]
        yield name, [_part(step, root) for step in steps if isinstance(step.get("run"), str)]


def _part(step: dict[str, Any], root: Path) -> tuple[Path, str]:
    folder = os.path.normpath(root / _text(step.get("working-directory")))
    return Path(folder), _EXPRESSION.sub("$EXPRESSION", step["run"])


def _gitlab(pipeline: dict[str, Any], root: Path) -> Iterator[tuple[str, list[tuple[Path, str]]]]:
    for name, own in pipeline.items():
        job = {"before_script": pipeline.get("before_script")} | table(pipeline, "default")
        for parent in _listed(table(own).get("extends")):
            job |= table(pipeline, _text(parent))
        for merged in _listed(table(own).get("<<")):
            job |= table(merged)
        job |= table(own)
        if "script" in job and not name.startswith(".") and not _ELSEWHERE.search(_text(job.get("stage"))):
            entries = [*_listed(job["before_script"]), *_listed(job["script"])]
            lines = [line for entry in entries for line in _listed(entry) if isinstance(line, str)]
            yield name, [(root, "\n".join(lines))]


def _text(value: object) -> str:
    """A few aliases of YAML can make a list whose text no memory would hold."""
    return value if isinstance(value, str) else ""


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
