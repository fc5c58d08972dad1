"""Sorting the differences between two batches into new, worse, fixed and unclear."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rsi_core.comparison.chance import Share, Stratum, chances
from rsi_core.trials.betting import ERROR
from rsi_core.wire.changes import Change, Changes, Subject, Uncompared

Heading = Literal["new", "worse", "fixed", "unclear"]
# A number outside backticks is a line or a size, which changes while the finding stays.
_QUOTED_OR_NUMBER = re.compile(r"(`[^`]*`)|(?<![\w/.-])\d[\d,]*\b")


class Identity(NamedTuple):
    """What two runs must have in common to be compared."""

    project: str
    ref: str | None
    task: str
    # How many earlier rows of the list have the same three, such as with another verifier or in another clone.
    twins: int = 0


class Probe(NamedTuple):
    # None if nothing checked the agent's work.
    passed: bool | None
    errors: frozenset[str]


class Finding(NamedTuple):
    path: str
    line: int
    kind: str
    message: str


@dataclass
class Evidence:
    """What one repository's run has shown."""

    repo: str
    # Why the run is evidence for nothing, if it is not.
    void: str | None = None
    # The verifier, or the suite's identity.
    judge: str | None = None
    # False if failures were not counted. The passes alone would then look like a perfect rate.
    has_pass_rate: bool = True
    # By the id of their task. A run without a suite has one task.
    probes: dict[str, list[Probe]] = field(default_factory=dict)
    # None if it was not linted.
    findings: Sequence[Finding] | None = None
    # What a search has proved.
    gain: str | None = None


class _Pair(NamedTuple):
    before: Evidence
    after: Evidence

    @property
    def tasks(self) -> list[tuple[list[Probe], list[Probe]]]:
        return [
            (old, new) for task, new in self.after.probes.items() if (old := self.before.probes.get(task))
        ]


class _Question(NamedTuple):
    subject: Subject
    repo: str | None
    what: str
    # Those that can differ. `sizes` counts the probes of the others too.
    strata: Sequence[Stratum]
    sizes: tuple[int, int]


def between(
    since: str, before: Mapping[Identity, Evidence], batch: str, after: Mapping[Identity, Evidence]
) -> Changes:
    pairs, uncompared = [], []
    for identity in {**after, **before}:
        old, new = before.get(identity), after.get(identity)
        if reason := _gap(old, new, since, batch):
            uncompared.append(Uncompared(repo=(new or before[identity]).repo, reason=reason))
        else:
            pairs.append(_Pair(before[identity], after[identity]))
    found: dict[Heading, list[Change]] = defaultdict(list)
    for heading, change in (*_of_probes(pairs), *(each for pair in pairs for each in _of_facts(pair))):
        found[heading].append(change)
    return Changes(
        batch=batch,
        since=since,
        compared=len(pairs),
        is_worse=any(change["regression"] for changes in found.values() for change in changes),
        new=sorted(found["new"], key=lambda change: not change["regression"]),
        worse=found["worse"],
        fixed=found["fixed"],
        unclear=found["unclear"],
        uncompared=uncompared,
    )


def _gap(old: Evidence | None, new: Evidence | None, since: str, batch: str) -> str | None:
    if old is None or new is None:
        return f"{batch if old else since} does not have it, or has it with another ref or task"
    if new.void or old.void:
        return f"in {batch if new.void else since} it {new.void or old.void}"
    return "its verifier or its suite has changed" if old.judge != new.judge else None


def _of_facts(pair: _Pair) -> Iterator[tuple[Heading, Change]]:
    """The differences in which chance has no part."""

    def change(subject: Subject, what: str, regression: bool = False) -> Change:
        return Change(
            subject=subject, repo=pair.after.repo, what=what, before=None, after=None, regression=regression
        )

    old, new = pair.before.findings, pair.after.findings
    if old is not None and new is not None:
        yield from (("new", change("finding", each, regression=True)) for each in _only_in(new, old))
        yield from (("fixed", change("finding", each)) for each in _only_in(old, new))
    if pair.after.judge and pair.before.has_pass_rate and not pair.after.has_pass_rate:
        yield "new", change("result", "its verifier fails before any change, so pass rates are not compared")
    # A search that proves nothing has not shown the harness to be worse.
    if pair.after.gain and pair.after.gain != pair.before.gain:
        yield "new", change("result", f"a search has found a harness that is {pair.after.gain}")


def _only_in(findings: Sequence[Finding], others: Sequence[Finding]) -> Iterator[str]:
    def key(finding: Finding) -> tuple[str, str, str]:
        return finding.path, finding.kind, _QUOTED_OR_NUMBER.sub(r"\1", finding.message)

    unmatched = Counter(map(key, others))
    for finding in findings:
        unmatched[key(finding)] -= 1
        if unmatched[key(finding)] < 0:
            yield f"{finding.path}:{finding.line}: {finding.message}"


def _of_probes(pairs: Sequence[_Pair]) -> Iterator[tuple[Heading, Change]]:
    """All the questions together have the chance `ERROR` of calling noise worse.

    Each group of questions has an equal part of that, and divides it equally among its own.
    """
    each = [_pass_rate(pair.after.repo, strata) for pair in pairs if (strata := _passes(pair))]
    whole = [_pass_rate(None, [stratum for one in each for stratum in one.strata])] if len(each) > 1 else []
    groups = [group for group in (whole, each, _friction(pairs)) if group]
    for group in groups:
        answers = (_answer(question, ERROR / len(groups) / len(group)) for question in group)
        yield from filter(None, answers)


def _passes(pair: _Pair) -> list[Stratum]:
    def share(probes: Sequence[Probe]) -> Share:
        verdicts = [probe.passed for probe in probes if probe.passed is not None]
        return Share(sum(verdicts), len(verdicts))

    if not (pair.before.has_pass_rate and pair.after.has_pass_rate):
        return []
    strata = (Stratum(share(old), share(new)) for old, new in pair.tasks)
    return [each for each in strata if each.before.of and each.after.of]


def _pass_rate(repo: str | None, strata: Sequence[Stratum]) -> _Question:
    sizes = sum(each.before.of for each in strata), sum(each.after.of for each in strata)
    return _Question("pass rate", repo, "", strata, sizes)


def _friction(pairs: Sequence[_Pair]) -> list[_Question]:
    """One question for each error. The most widespread comes first."""
    strata, repos, sizes = defaultdict(list), defaultdict(set), (0, 0)
    for pair in pairs:
        for old, new in pair.tasks:
            sizes = sizes[0] + len(old), sizes[1] + len(new)
            before, after = (Counter(error for each in side for error in each.errors) for side in (old, new))
            for error in before | after:
                strata[error].append(Stratum(Share(before[error], len(old)), Share(after[error], len(new))))
                repos[error].add(pair.after.repo)
    return [
        _Question(
            "friction", min(repos[error]) if len(repos[error]) == 1 else None, error, strata[error], sizes
        )
        for error in sorted(strata, key=lambda error: (-len(strata[error]), error))
    ]


def _answer(question: _Question, level: float) -> tuple[Heading, Change] | None:
    subject, repo, what, strata, sizes = question
    before, after = sum(each.before.times for each in strata), sum(each.after.times for each in strata)
    rise, fall = chances(strata)
    harm, relief = (rise, fall) if subject == "friction" else (fall, rise)
    change = Change(
        subject=subject,
        repo=repo,
        what=what,
        before=(before, sizes[0]),
        after=(after, sizes[1]),
        regression=harm <= level,
    )
    if subject == "friction" and not before:
        return "new", change
    if min(harm, relief) <= level:
        return "worse" if harm <= level else "fixed", change
    return None if before * sizes[1] == after * sizes[0] else ("unclear", change)
