"""The summary of a probe that editors read: fixed sections, the most important first."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from rsi_core.record import Record
from rsi_core.steps import Verdict
from rsi_core.text import count, dollars, fenced, one_line, window
from rsi_core.transcript import ToolCall, Transcript

_SKILL = re.compile(r"[^/\s]+(?=/SKILL\.md)|(?<=skill://)[^/\s:]+")
_LISTED = 12


class FileStat(Record):
    path: str
    added: int
    removed: int


class Verification(Record):
    verdict: Verdict
    # If the agent changed protected files: which, and the verdict with those put back.
    tampered: list[str] = []
    restored: Verdict | None = None

    @property
    def passed(self) -> bool:
        return (self.restored or self.verdict).passed


class Digest(Record):
    facts: str
    # By name, in order. The first is the verifier's.
    sections: dict[str, str]
    # The agent's last message.
    answer: str

    def render(self, label: str, budget: int, hide: Sequence[str] = ()) -> str:
        return self.fit(label, budget, hide)[0]

    def fit(self, label: str, budget: int, hide: Sequence[str] = ()) -> tuple[str, list[str]]:
        """The digest within a budget, and the sections that had to go, which it names."""
        names = [name for name in self.sections if name not in hide]
        for kept in range(len(names), -1, -1):
            blocks = [f"### Probe {label}\n{self.facts}", *(self.sections[name] for name in names[:kept])]
            if names[kept:]:
                blocks.append(f"Left out to fit the budget: {', '.join(names[kept:])}.")
            if len(text := "\n".join(blocks)) <= budget:
                break
        return text, names[kept:]


def digest(
    transcript: Transcript,
    *,
    model: str,
    seconds: float,
    ended: str | None,
    verification: Verification | None,
    changed: Sequence[FileStat],
    budget: int,
) -> Digest:
    """`ended` says why the agent was killed, if it was. The budget sizes the windows of output."""
    calls = transcript.calls
    errors = [call for call in calls if call.failed or call.output is None]
    facts = f"{model}, {seconds:.0f} s, {count(transcript.turns, 'turn')}, {dollars(transcript.usd)}"
    if ended or transcript.stop_reason == "length":
        facts += f"\nThe agent did not finish: {ended or 'its reply hit the token limit'}."
    skills = dict.fromkeys(name for call in calls if not call.failed for name in _SKILL.findall(call.summary))
    sections = {
        "verifier": _verifier(verification, budget // 5),
        "tools": _tools(calls),
        "errors": _errors(errors, budget * 2 // 5),
        "changed files": _listing("Changed files", [f"{f.path} +{f.added} -{f.removed}" for f in changed]),
        "first wrong turn": f"First wrong turn: {_first_wrong_turn(errors, verification, calls)}",
        "rework": _listing("Rework", rework(calls)),
        "skills": f"Skills loaded: {', '.join(skills) or 'none'}",
    }
    return Digest(facts=facts, sections=sections, answer=transcript.answer)


def rework(calls: Sequence[ToolCall]) -> list[str]:
    """Calls repeated with no edit between them, and files edited without having been read."""
    repeats: Counter[str] = Counter()
    since_edit: set[str] = set()
    known, unread = "", {}
    for call in calls:
        signature = json.dumps([call.tool, call.args], sort_keys=True)
        if signature in since_edit:
            repeats[f"{call.tool} `{one_line(call.summary, 80)}`"] += 1
        if call.tool in ("edit", "write") and not call.failed:
            since_edit.clear()
        since_edit.add(signature)
        if call.tool != "edit":
            known += f"\n{call.summary}"
        elif any(posixpath.basename(path) not in known for path in call.summary.split(", ")):
            unread[call.summary] = f"{one_line(call.summary, 120)} was edited without being read first"
    return [
        *(f"{call} was repeated {count(times, 'time')}" for call, times in repeats.items()),
        *unread.values(),
    ]


def _verifier(verification: Verification | None, size: int) -> str:
    if verification is None:
        return "Verifier: none is set, so nothing checked the result."
    if verification.restored is None:
        return f"Verifier: {_verdict(verification.verdict, size)}"
    return (
        f"Verifier: {_verdict(verification.restored, size)}\n"
        f"That is with these protected files put back, which the agent had changed: "
        f"{one_line(', '.join(verification.tampered), 200)}\n"
        f"As the agent left them: {_verdict(verification.verdict, size // 3)}"
    )


def _verdict(verdict: Verdict, size: int) -> str:
    command = f"`{one_line(verdict.command, 200)}`"
    if verdict.passed:
        return f"passed: {command}"
    how = "killed" if verdict.exit_code is None else f"exit {verdict.exit_code}"
    return f"failed ({how}): {command}\n{fenced(window(verdict.output.strip(), size) or '(no output)')}"


def _tools(calls: Sequence[ToolCall]) -> str:
    used, failed = Counter(call.tool for call in calls), Counter(call.tool for call in calls if call.failed)
    each = [f"{one_line(tool, 40)} {n} ({failed[tool]} failed)" for tool, n in used.most_common()]
    return f"Tools: {count(len(calls), 'call')}, {count(failed.total(), 'error')}. {', '.join(each)}".rstrip()


def _errors(errors: Sequence[ToolCall], size: int) -> str:
    """Each distinct error once. They share the room, and those that would get too little are only named."""
    groups: dict[tuple[str, str, str | None], list[ToolCall]] = {}
    for call in errors:
        groups.setdefault((call.tool, call.summary, call.output), []).append(call)
    shown = list(groups.values())[: max(1, size // 300)]
    lines = ["Errors:" if errors else "Errors: none"]
    for same in shown:
        call = same[0]
        how = (
            "never returned"
            if call.output is None
            else f"exit {call.exit_code}"
            if call.exit_code
            else "failed"
        )
        lines.append(f"- {_steps(same)}, {call.tool} `{one_line(call.summary, 100)}`: {how}")
        if call.output:
            lines.append(fenced(window(call.output.strip(), max(100, min(900, size // len(shown) - 180)))))
    if rest := [call for same in list(groups.values())[len(shown) :] for call in same]:
        lines.append(f"- {count(len(rest), 'more error')}, shown in the transcript: {_steps(rest)}")
    return "\n".join(lines)


def _steps(calls: Sequence[ToolCall]) -> str:
    numbers = ", ".join(str(call.step) for call in calls[:_LISTED])
    more = f" and {len(calls) - _LISTED} more" if len(calls) > _LISTED else ""
    return f"step{'s' if len(calls) > 1 else ''} {numbers}{more}"


def _first_wrong_turn(
    errors: Sequence[ToolCall], verification: Verification | None, calls: Sequence[ToolCall]
) -> str:
    if errors:
        call = errors[0]
        said = f' The agent had just said: "{one_line(call.said, 160)}"' if call.said else ""
        return f"step {call.step}, {call.tool} `{one_line(call.summary, 100)}`.{said}"
    if verification and not verification.passed:
        ran = any(verification.verdict.command in call.summary for call in calls if call.tool == "bash")
        return (
            f"no call failed, but the agent {'ran' if ran else 'never ran'} the verifier and left it failing."
        )
    return "none seen."


def _listing(title: str, items: Sequence[str]) -> str:
    lines = [f"- {one_line(item, 160)}" for item in items[:_LISTED]]
    if len(items) > _LISTED:
        lines.append(f"- and {len(items) - _LISTED:,} more")
    return "\n".join([f"{title}:", *lines]) if items else f"{title}: none"
