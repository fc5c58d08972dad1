"""The remedies that the sessions show for a trouble. Nothing is drafted for a trouble that has no remedy.

A later call that succeeds proves little, since an agent changes many things between two tries. It is a remedy only
if it differs from the failed call in one small way that answers the error.
"""

import posixpath
import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal, get_args

from rsi_core.evidence import shell
from rsi_core.evidence.sessions import failures
from rsi_core.evidence.sessions.excerpts import LINE_BREAK
from rsi_core.evidence.sessions.records import Incident, Trouble
from rsi_core.text.masking import MASK
from rsi_core.trajectory import EditProblem

_MAX_CHARS, _MAX_CHANGED_WORDS = 160, 4
_LAUNCHER = (
    r"(?:\w+=\S+ )*(?:(?:uv|poetry|pipenv|pdm|hatch|pixi) run |uvx? |npx |bunx |pnpm (?:exec )?|yarn |bundle exec "
    r"|mise exec -- |\S*python[\d.]* -m )*"
)
# Programs that do the same job under an unrelated name.
_EQUIVALENTS = {
    "rg": "grep",
    "fd": "find",
    "pytest": r"python[\d.]* -m unittest",
    "docker-compose": "docker compose",
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), "npm|pnpm|yarn|bun"),
}
_SETS_UP = re.compile(
    r"(?:npm|pnpm|yarn|bun|bundle|composer|poetry|pipenv|pdm) (?:ci|install)(?: -\S+)*$|uv sync|pip3? install -[er] "
    r"|go mod download|git submodule|compose up|\b(?:build|generate|codegen|migrate|setup|bootstrap|deps)\b"
)
# A command is not taught if it was cut or masked, names a temporary file, or bypasses a safeguard.
_UNTEACHABLE = re.compile(
    rf"…|`|<<|{re.escape(MASK)}|/tmp/|/var/folders/|(?<!-)\b(?:sudo|kill|pkill|rm)\b|\b(?:SKIP|HUSKY)\w*="
    r"|--(?:force|no-verify|admin|insecure|break-system-packages|ignore|skip|deselect)"
)
# Only a search path decides whether a program or a module is found.
_OTHER_VARIABLE = re.compile(r"(?<!\S)(?!\w*PATH=)\w+=\S+ ")
_MISSING_MODULE = re.compile(r"no such (?:Python module|Node package)")
_SILENCED = re.compile(r"\|\||2> ?/dev/null|(?<![&>])&(?![&>])")

Kind = Literal["program", "command", "preparation", "path", "edit", "parts"]


@dataclass(frozen=True)
class Remedy:
    kind: Kind
    # What failed, and what to run or to read instead. A preparation runs before what failed.
    wrong: str = ""
    right: str = ""
    # The error itself points to what was changed, so the success was no coincidence.
    explained: bool = True
    # The cause lies in the project or the machine, so the next session will meet it too.
    lasting: bool = False


def best(trouble: Trouble) -> tuple[Incident, Remedy] | None:
    """The remedy that worked most often, if the trouble has recurred or will recur."""
    found = [(example, remedy) for example in trouble.examples if (remedy := of(example))]
    times = Counter(remedy for _, remedy in found)
    for example, remedy in sorted(found, key=lambda pair: -times[pair[1]]):
        # An agent that has found a file knows its place for the rest of that session.
        if remedy.kind == "path" and trouble.spread < 2:
            continue
        if remedy.lasting or times[remedy] > 1 or (remedy.explained and trouble.times > 1):
            return example, remedy
    return None


def is_lacking(trouble: Trouble) -> bool:
    """A correction never lacks a remedy, since the user has said what to do."""
    return trouble.aim.kind != "correction" and not best(trouble)


def of(failure: Incident) -> Remedy | None:
    if not (fix := failure.fix):
        return None
    if failure.kind == "size":
        path = large_file(failure)
        # Where the tool for reading has paged through the file by itself, no script is needed.
        return Remedy("parts", lasting=True) if path and path in fix and not fix.startswith(path) else None
    if failure.tool_kind == "edit":
        helped = failure.between or failure.cause == "old text is not unique"
        return Remedy("edit") if helped and failure.cause in get_args(EditProblem) else None
    if failures.is_wrong_path(failure):
        return _path(failure, fix)
    return (substitute(failure, fix) or _command(failure, fix)) if failure.tool_kind == "shell" else None


def substitute(failure: Incident, later: str) -> Remedy | None:
    """Another way to start a program that is missing, or an interpreter that has the missing module."""
    if failure.tool_kind != "shell":
        return None
    what, _, name = failure.cause.partition(": ")
    failed = _commands(failure.call)
    if what == "no such program":
        wrong, spelling = name, rf"g?{re.escape(posixpath.basename(name))}[\d.]*"
        spelling += f"|{_EQUIVALENTS[name]}" if name in _EQUIVALENTS else ""
        if not any(name in one.text.split() and one.role != "incidental" for one in failed):
            return None
    elif what == "no such Python module":
        python = next((one for one in failed if one.program.startswith("python")), None)
        if not python:
            return None
        arguments = python.bare.removeprefix(python.program)
        wrong, spelling = python.text.removesuffix(arguments), rf"python[\d.]*(?={re.escape(arguments[:60])})"
        # `python -c` and `python -` run other code each time, which need not import the module.
        if arguments.startswith((" -c", " - ", " <<")) and name.partition(".")[0] not in later:
            return None
    else:
        return None
    for one in _commands(later):
        head = re.match(rf"{_LAUNCHER}(?:\S*/)?(?:{spelling})(?!\S)", one.text)
        # A program that only filters piped output is no substitute.
        if head and one.then not in ("||", "&") and not one.piped:
            right = _OTHER_VARIABLE.sub("", head[0])
            if right != _OTHER_VARIABLE.sub("", wrong) and not _UNTEACHABLE.search(right):
                return Remedy("program", wrong, right, lasting=True)
    return None


def large_file(failure: Incident) -> str:
    """The file that exceeded a size limit, or an empty string if the output was not a file's."""
    if failure.tool_kind == "read":
        return failure.path
    printed = re.fullmatch(r"cat (\S+)", failure.call)
    return printed[1] if printed else ""


def _path(failure: Incident, fix: str) -> Remedy | None:
    """The file of the same name in another folder, or with another ending in the same folder."""
    before, after = (set(text.replace('"', " ").split()) for text in (failure.call, fix))
    for wrong in sorted(word for word in before - after if word in failure.said or word == failure.path):
        for right in sorted(after - before):
            is_moved = posixpath.basename(wrong) == posixpath.basename(right)
            is_renamed = posixpath.splitext(wrong)[0] == posixpath.splitext(right)[0]
            if (is_moved or is_renamed) and not _UNTEACHABLE.search(right):
                return Remedy("path", wrong, right)
    return None


def _command(failure: Incident, fix: str) -> Remedy | None:
    wrong, right = _core_command(failure.call), _core_command(fix)
    if not wrong or not right:
        return None
    if wrong == right:
        step = _core_command(failure.between or "")
        # One named package stays installed, so its install is worth teaching only if it was needed again.
        lasting = bool(_SETS_UP.search(step))
        return Remedy("preparation", wrong, step, explained=lasting, lasting=lasting) if step else None
    if right.endswith(f" {wrong}"):
        lasting = bool(
            re.fullmatch(rf"(?:cd \S+ && |(?:source|\.) \S+ && )*{_LAUNCHER}", right[: -len(wrong)])
        )
        return Remedy("command", wrong, right, explained=lasting, lasting=lasting)
    removed, added = set(wrong.split()) - set(right.split()), set(right.split()) - set(wrong.split())
    if _is_other_copy(wrong, removed, added):
        return Remedy("command", wrong, right, lasting=True)
    # A command that no longer imports the missing module avoids the trouble without fixing it.
    if max(len(removed), len(added)) > _MAX_CHANGED_WORDS or _MISSING_MODULE.match(failure.cause):
        return None
    explained = any(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", failure.said) for word in removed)
    # A command that only drops a step or an option, which the error did not name, does less and fixes nothing.
    if not explained and not added:
        return None
    lasting = explained and bool(added) and failures.will_recur(failure)
    return Remedy("command", wrong, right, explained, lasting)


def _is_other_copy(call: str, removed: set[str], added: set[str]) -> bool:
    """Whether all that changed is which copy of a program runs, as from `pip` to `.venv/bin/pip`."""
    programs = {one.program for one in _commands(call)}
    return len(removed) == 1 and removed <= programs and set(map(posixpath.basename, added)) == removed


def _commands(call: str) -> list[shell.Command]:
    return shell.commands(call.replace(LINE_BREAK, "\n"))


def _core_command(call: str) -> str:
    """A call without its banners and its filters of output. It is empty if the call should not be taught."""
    chain = [one for one in _commands(call) if not (one.piped and one.role == "reads")]
    text = " && ".join(one.text.replace(" 2>&1", "") for one in chain if one.program not in ("echo", "sleep"))
    unfit = "…" in call or _SILENCED.search(call) or _UNTEACHABLE.search(text)
    return "" if unfit or len(text) > _MAX_CHARS or any(one.piped for one in chain) else text
