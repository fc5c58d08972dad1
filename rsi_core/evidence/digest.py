"""The summary of a probe that editors read: fixed sections, the most important first."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from rsi_core.evidence import friction
from rsi_core.record import Record
from rsi_core.runs.steps import Verdict
from rsi_core.text import count, dollars, fenced, one_line, window
from rsi_core.trajectory import NO_REMARKS, Action, Trajectory, skills_named

_LISTED = 12
# The characters that a step's command and its output get, from the most generous to the tightest.
_STEP_WIDTHS = ((400, 160), (160, 60), (80, 0))


class FileStat(Record):
    path: str
    added: int
    removed: int


class Verification(Record):
    verdict: Verdict
    # The verifier's files that the agent weakened, and those that it changed otherwise. Both were restored first.
    tampered: list[str] = []
    undone: list[str] = []

    @property
    def passed(self) -> bool:
        return self.verdict.passed


class Untouched(Record):
    """How the verifier ended before the agent began."""

    passed: bool
    output: str = ""


class Digest(Record):
    facts: str
    # By name, in order. The first is the verifier's.
    sections: dict[str, str]
    # The agent's last message.
    answer: str
    # Whether there is a verifier, and it failed.
    failed: bool = False

    def render(self, label: str, budget: int, hide: Sequence[str] = ()) -> str:
        return self.fit(label, budget, hide)[0]

    def fit(self, label: str, budget: int, hide: Sequence[str] = ()) -> tuple[str, list[str]]:
        """The digest within a budget, and the names of the sections that did not fit."""
        names = [name for name in self.sections if name not in hide]
        for kept in range(len(names), -1, -1):
            blocks = [f"### Probe {label}\n{self.facts}", *(self.sections[name] for name in names[:kept])]
            if names[kept:]:
                blocks.append(f"Left out to fit the budget: {', '.join(names[kept:])}.")
            if len(text := "\n".join(blocks)) <= budget:
                break
        return text, names[kept:]


def digest(
    trajectory: Trajectory,
    *,
    model: str,
    seconds: float,
    ended: str | None,
    verification: Verification | None,
    untouched: Untouched | None,
    changed: Sequence[FileStat],
    budget: int,
) -> Digest:
    """`ended` says why the agent was killed, if it was. The budget sizes the excerpts of output."""
    actions = trajectory.actions
    facts = f"{model}, {seconds:.0f} s, {count(trajectory.turns, 'turn')}, {dollars(trajectory.usd)}"
    if ended or trajectory.stop_reason == "length":
        facts += f"\nThe agent did not finish: {ended or 'its reply hit the token limit'}."
    sections = {
        "verifier": _verifier(verification, budget // 6)
        + _verifier_before(untouched, verification, budget // 15),
        "tools": _tools(actions),
        "steps": _steps(actions, budget // 5),
        "errors": _errors(errors(actions), budget // 3),
        "last message": _last_message(trajectory.answer, budget // 12 if actions else budget // 3),
        "changed files": _listing("Changed files", [f"{f.path} +{f.added} -{f.removed}" for f in changed]),
        "rework": _listing("Rework", rework(actions)),
        "skills": f"Skills loaded: {', '.join(skills_loaded(actions)) or 'none'}",
    }
    failed = verification is not None and not verification.passed
    return Digest(facts=facts, sections=sections, answer=trajectory.answer, failed=failed)


def errors(actions: Sequence[Action]) -> list[list[Action]]:
    """The actions that failed or never returned, with identical ones grouped."""
    groups: dict[tuple[str, str, str | None], list[Action]] = {}
    for action in actions:
        if not action.result or friction.is_error(action):
            output = action.output if action.result else None
            groups.setdefault((action.call.tool, action.call.summary, output), []).append(action)
    return list(groups.values())


def skills_loaded(actions: Sequence[Action]) -> list[str]:
    calls = (action.call for action in actions if not action.failed)
    names = (name for call in calls for name in (*call.skills, *skills_named(call.summary)))
    return list(dict.fromkeys(names))


def excerpt(output: str, size: int, remarks: re.Pattern[str] = NO_REMARKS) -> str:
    """The start and the end of some output, and the line that names the cause if it lies between them."""
    if (shown := window(output.strip(), size)) == output.strip():
        return shown
    if (cause := friction.cause(output, remarks)).rstrip("…") in " ".join(shown.split()):
        return shown
    cause = one_line(cause, size // 2)
    return f"{window(output.strip(), size - len(cause))}\n[among the lines left out: {cause}]"


def rework(actions: Sequence[Action]) -> list[str]:
    """Calls repeated with no edit between them, and files edited without having been read."""
    repeats: Counter[str] = Counter()
    since_edit: set[str] = set()
    known, unread = "", {}
    for action in actions:
        call = action.call
        signature = json.dumps([call.tool, call.command or call.args], sort_keys=True)
        if signature in since_edit:
            repeats[f"{call.tool} `{one_line(call.summary, 80)}`"] += 1
        if call.kind in ("edit", "write") and not action.failed:
            since_edit.clear()
        since_edit.add(signature)
        if call.kind != "edit":
            known += f"\n{call.summary}"
        elif any(posixpath.basename(path) not in known for path in call.paths or [call.summary]):
            unread[call.summary] = f"{one_line(call.summary, 120)} was edited without being read first"
    return [
        *(f"{call} was repeated {count(times, 'time')}" for call, times in repeats.items()),
        *unread.values(),
    ]


def _verifier(verification: Verification | None, size: int) -> str:
    if verification is None:
        return "Verifier: none is set, so nothing checked the result."
    lines = [f"Verifier: {_verdict(verification.verdict, size)}"]
    if tampered := one_line(", ".join(verification.tampered), 300):
        lines.append(f"The agent tampered with the check, which ran with these files put back: {tampered}")
    if undone := one_line(", ".join(verification.undone), 200):
        lines.append(f"The check does not use the agent's own changes to tests, so it ran without: {undone}")
    return "\n".join(lines)


def _verdict(verdict: Verdict, size: int) -> str:
    command = f"`{one_line(verdict.command, 200)}`"
    if verdict.passed:
        return f"passed: {command}"
    how = "killed" if verdict.exit_code is None else f"exit {verdict.exit_code}"
    how += ", but no test ran" if verdict.ran_no_test else ""
    return f"failed ({how}): {command}\n{fenced(excerpt(verdict.output, size) or '(no output)')}"


def _verifier_before(untouched: Untouched | None, verification: Verification | None, size: int) -> str:
    if untouched is None or verification is None:
        return ""
    if untouched.passed:
        return "\nBefore the agent began, the verifier passed."
    if untouched.output == verification.verdict.output:
        return "\nBefore the agent began, the verifier failed with the same output."
    output = fenced(excerpt(untouched.output, size) or "(no output)")
    return f"\nBefore the agent began, the verifier failed:\n{output}"


def _tools(actions: Sequence[Action]) -> str:
    used = Counter(action.call.tool for action in actions)
    failed = Counter(action.call.tool for action in actions if friction.is_error(action))
    each = [f"{one_line(tool, 40)} {n} ({failed[tool]} failed)" for tool, n in used.most_common()]
    return (
        f"Tools: {count(len(actions), 'call')}, {count(failed.total(), 'error')}. {', '.join(each)}".rstrip()
    )


def _steps(actions: Sequence[Action], size: int) -> str:
    """Every action in order, or the first and the last ones if they do not all fit."""
    if not actions:
        return "Steps: none. The agent called no tool, and only wrote the message below."
    for widths in _STEP_WIDTHS:
        lines = [_step(action, *widths) for action in actions]
        if len("\n".join(lines)) <= size:
            return "\n".join(["Steps:", *lines])
    head, tail = _fitting(lines, size // 3), _fitting(lines[::-1], size * 2 // 3)
    gap = f"[steps {head + 1} to {len(lines) - tail} are left out here, and shown in the transcript]"
    return "\n".join(["Steps:", *lines[:head], gap, *lines[len(lines) - tail :]])


def _fitting(lines: Sequence[str], size: int) -> int:
    return sum(total <= size for total in accumulate(len(line) + 1 for line in lines))


def _step(action: Action, command_width: int, output_width: int) -> str:
    call = action.call
    line = f"{action.number}. {one_line(call.tool, 40)} `{one_line(call.summary, command_width)}`"
    if not action.result or friction.is_error(action):
        return f"{line}: {_ending(action)}"
    printed = action.output.strip() if call.kind == "shell" else ""
    if output_width and printed and not action.remarks.fullmatch(printed):
        return f"{line}: ok, printed `{one_line(action.output, output_width)}`"
    return f"{line}: ok"


def _ending(action: Action) -> str:
    if not action.result:
        return "never returned"
    if not action.failed:
        return "failed, though the shell reported exit 0"
    return f"exit {action.result.exit_code}" if action.result.exit_code else "failed"


def _errors(groups: Sequence[Sequence[Action]], size: int) -> str:
    """The errors share `size` characters. Those that would get too few are only named."""
    shown = groups[: max(1, size // 300)]
    lines = ["Errors:" if groups else "Errors: none"]
    for same in shown:
        action, call = same[0], same[0].call
        lines.append(f"- {_numbers(same)}, {call.tool} `{one_line(call.summary, 100)}`: {_ending(action)}")
        if action.output:
            share = max(100, min(900, size // len(shown) - 180))
            lines.append(fenced(excerpt(action.output, share, action.remarks)))
    if rest := [action for same in groups[len(shown) :] for action in same]:
        lines.append(f"- {count(len(rest), 'more error')}, shown in the transcript: {_numbers(rest)}")
    return "\n".join(lines)


def _numbers(actions: Sequence[Action]) -> str:
    numbers = ", ".join(str(action.number) for action in actions[:_LISTED])
    more = f" and {len(actions) - _LISTED} more" if len(actions) > _LISTED else ""
    return f"step{'s' if len(actions) > 1 else ''} {numbers}{more}"


def _last_message(answer: str, size: int) -> str:
    return (
        f"Last message:\n{fenced(window(answer.strip(), size))}" if answer.strip() else "Last message: none"
    )


def _listing(title: str, items: Sequence[str]) -> str:
    lines = [f"- {one_line(item, 160)}" for item in items[:_LISTED]]
    if len(items) > _LISTED:
        lines.append(f"- and {len(items) - _LISTED:,} more")
    return "\n".join([f"{title}:", *lines]) if items else f"{title}: none"
