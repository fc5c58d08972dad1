"""The gate for a whole batch. The cluster reviews and delivers side by side, and one question covers equal diffs."""

import os
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from typing import Any

from typing_extensions import TypedDict

from rsi_cli import output, terminal
from rsi_cli.adoption import delivery, gate, tracking
from rsi_cli.api.client import Client
from rsi_cli.bulk import following
from rsi_cli.output import say
from rsi_cli.project import location
from rsi_cli.render.benefit import no_sign
from rsi_cli.render.review import show_review
from rsi_core.errors import Forbidden, RsiError, Unauthorized, Unreachable
from rsi_core.harness import diffs
from rsi_core.limits import MAX_GATE_RUNS
from rsi_core.wire.batches import BatchView, RepositoryView
from rsi_core.wire.views import AdoptionView, GateStep, Review

_NAMED = 10


class Refusal(TypedDict):
    repo: str
    run: str | None
    message: str


class Group(TypedDict):
    repos: list[str]
    # That of the first. The others add and remove the same lines in the same files.
    review: Review


@dataclass(frozen=True)
class _Reviewed:
    row: RepositoryView
    step: str
    review: Review
    not_yours: str | None


@dataclass
class BatchGate:
    client: Client
    batch: BatchView
    force: bool
    pr: bool
    reverting: bool = False
    # What came of it.
    adoptions: list[AdoptionView] = field(default_factory=list)
    refused: list[Refusal] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)

    def adopt(
        self, *, yes: bool, limit: int | None = None, only: Collection[str | None] | None = None
    ) -> None:
        """At most `limit` repositories get the change, and the others stay pending. `only` holds runs' numbers."""
        rows = [row for row in self._rows() if only is None or row["run"] in only]
        approved = {row["run"] for row in rows if _is_issued(row["adoption"]) and row["checkout"]}
        self._deliver([row for row in rows if row["run"] in approved])
        asked: dict[str | None, object] = {
            row["run"]: {} for row in rows if row["pending"] and row["run"] not in approved
        }
        self._decide(rows, asked, yes, limit or len(rows))

    def review(self, *, yes: bool) -> list[RepositoryView]:
        """Review the pending runs on today's files, and approve none. Returns those whose review was opened."""
        rows = [row for row in self._rows() if row["pending"] and not _is_issued(row["adoption"])]
        return self._past_the_gate(self._open(rows, {row["run"]: {} for row in rows}, yes))

    def revert(self) -> None:
        """What is not delivered yet never will be, and the rest is taken out."""
        path = following.path(self.batch)
        self._follow(self.client.post(f"{path}/stop", repeatable=True))
        self.client.post(f"{path}/decline", repeatable=True)
        self._catch_up()
        rows = self._rows()
        approved = {row["run"] for row in rows if _is_issued(row["revert"]) and row["checkout"]}
        self._deliver([row for row in rows if row["run"] in approved])
        asked = {
            row["run"]: {"revert": int(adoption["adoption"]), "gone": True}
            for row in rows
            if (adoption := row["adoption"])
            and _is_to_be_reverted(row, adoption)
            and row["run"] not in approved
        }
        self._decide(rows, asked, yes=True, room=len(rows))

    def _catch_up(self) -> None:
        """A revert of a pull request that has been closed meanwhile would let its change be offered again."""
        unsettled = set()
        for row in self._rows():
            if (pushed := row["adoption"]) is None:
                continue
            # A push that was given up may have arrived all the same.
            if pushed["branch"] and pushed["state"] not in ("delivered", "live"):
                tracking.catch_up(self.client, pushed["project"], merges=False)
            elif (pr := (row["revert"] or pushed)["pr"]) and pr["state"] != "merged":
                unsettled.add(pushed["project"])
        if unsettled:
            output.progress(
                f"Waiting for a worker to read the pull requests of {_repositories(len(unsettled))}…"
            )
            tracking.catch_up_on_all(self.client, sorted(unsettled))

    def _open(self, rows: Sequence[RepositoryView], asked: Mapping[Any, Any], yes: bool) -> dict[str, str]:
        by_run = {str(row["run"]): row for row in rows if row["run"] in asked}
        requests, handoff = {}, self.client.handoff()
        for run, row in by_run.items():
            with self.alone(row):
                requests[run] = {**asked[run], **self._about_folder(row, yes), "handoff": handoff}
        return self._send("reviews", requests, by_run)

    def _decide(self, rows: Sequence[RepositoryView], asked: Mapping[Any, Any], yes: bool, room: int) -> None:
        opened, by_run = self._open(rows, asked, yes), {str(row["run"]): row for row in rows}
        # A review that no worker can take does not keep the others back.
        while opened:
            self._follow(self.client.get(following.path(self.batch)), until_stalled=True)
            chosen: list[_Reviewed] = []
            for group in _grouped(self._ended(opened, by_run)):
                if (answer := self._ask(group, yes, room - len(chosen))) is None:
                    opened.clear()
                    break
                chosen += answer
            self._approve(chosen)
            room -= len(chosen)
            if opened:
                self.client.pause(1)

    def _about_folder(self, row: RepositoryView, yes: bool) -> dict[str, object]:
        """A folder on another machine is reviewed as the cluster last saw it, and its owner writes the files."""
        if not (here := folder_of(row)):
            return {}
        may_write = yes or terminal.is_present()
        with chdir(here.folder):
            return gate.about_checkout(
                self.client, here, reverting=self.reverting, may_write=may_write, force=self.force
            )

    def _ended(self, opened: dict[str, str], rows: Mapping[str, RepositoryView]) -> list[_Reviewed]:
        """The reviews that can be approved. All that have ended are taken out of `opened`."""
        found = []
        for runs in _chunks(list(opened)):
            path = f"{following.path(self.batch)}/reviews"
            steps: dict[str, GateStep] = self.client.get(path, runs=",".join(runs))["reviews"]
            for run, step in ((run, steps[run]) for run in runs):
                if step["state"] not in ("done", "errored"):
                    continue
                name, review = opened.pop(run), step["review"]
                if step["name"] != name:
                    self.refuse(rows[run], "Another command is reviewing it.")
                elif step["error"] or not review:
                    self.refuse(rows[run], step["error"]["message"] if step["error"] else "It has no review.")
                elif why := review["blocked"] or no_sign(review.get("benefit")):
                    self.refuse(rows[run], why)
                else:
                    found.append(_Reviewed(rows[run], name, review, step["not_yours"]))
        return found

    def _ask(self, group: Sequence[_Reviewed], yes: bool, room: int) -> Sequence[_Reviewed] | None:
        """Show a group, and return those of it that are approved. None for Ctrl-C or Ctrl-D."""
        self.groups.append(Group(repos=[each.row["repo"] for each in group], review=group[0].review))
        asking, taken = not yes and terminal.is_present(), group[:room]
        if asking or not output.wants_json():
            _show(group, self.reverting, output.wants_json() or (asking and not sys.stdout.isatty()))
        if not (taken and (yes or asking)):
            return []
        if refusal := taken[0].not_yours:
            command = f"rsi bulk {'revert' if self.reverting else 'adopt'} {self.batch['batch']}"
            raise Forbidden(f"{refusal} `{command}` goes on from here.")
        which = "" if len(taken) == len(group) else "the first "
        answer = yes or terminal.confirm(f"Adopt this change in {which}{_repositories(len(taken))}?")
        return None if answer is None else taken if answer else []

    def _approve(self, chosen: Sequence[_Reviewed]) -> None:
        """A project has one adoption at a time, so its further branches and checkouts take turns."""
        turns: dict[int, list[_Reviewed]] = defaultdict(list)
        seen: dict[str | None, int] = defaultdict(int)
        for each in chosen:
            turns[seen[each.row["project"]]].append(each)
            seen[each.row["project"]] += 1
        for turn in turns.values():
            rows = {str(each.row["run"]): each.row for each in turn}
            approvals = {
                str(each.row["run"]): {"review": each.step, "files": each.review["files"], "pr": self.pr}
                for each in turn
            }
            approved = self._send("approvals", approvals, rows)
            self._deliver(self._past_the_gate(approved))

    def _past_the_gate(self, runs: Collection[str]) -> list[RepositoryView]:
        while True:
            self._follow(self.client.get(following.path(self.batch)), until_stalled=True)
            rows = [row for row in self._rows() if row["run"] in runs]
            if not any(row["at_gate"] for row in rows):
                return rows
            self.client.pause(1)

    def _deliver(self, rows: Sequence[RepositoryView]) -> None:
        """Workers have pushed to the remotes. Only this command can write into a folder."""
        for row in rows:
            adoption = row["revert" if self.reverting else "adoption"]
            if adoption and _is_issued(adoption) and (here := folder_of(row)):
                with self.alone(row), chdir(here.folder):
                    self.adoptions.append(delivery.deliver(self.client, here, adoption["adoption"]))
            elif adoption and adoption["state"] in ("delivered", "live"):
                self.adoptions.append(adoption)
            elif adoption and _is_issued(adoption) and row["checkout"]:
                self.refuse(row, f"It is approved, and waits for the same command in {row['checkout']}.")
            else:
                self.refuse(row, row["reason"] or "It was not delivered.")

    def _send(
        self, what: str, requests: Mapping[str, object], rows: Mapping[str, RepositoryView]
    ) -> dict[str, str]:
        """Returns the name of the step that each run has got."""
        steps: dict[str, str] = {}
        for runs in _chunks(list(requests)):
            body = {what: {run: requests[run] for run in runs}}
            answer = self.client.post(f"{following.path(self.batch)}/{what}", body, repeatable=True)
            steps |= answer["steps"]
            for run, message in answer["refused"].items():
                self.refuse(rows[run], message)
        return steps

    def _rows(self) -> list[RepositoryView]:
        return following.report(self.client, self.batch)["repositories"]

    def _follow(self, batch: BatchView, *, until_stalled: bool = False) -> None:
        told = self.batch["waiting"]
        self.batch = following.follow(self.client, batch, until_stalled=until_stalled)
        if (why := self.batch["waiting"]) and why != told:
            output.progress(following.summary(self.batch))

    def refuse(self, row: RepositoryView, message: str) -> None:
        output.progress(f"{row['repo']}: {message}")
        self.refused.append(Refusal(repo=row["repo"], run=row["run"], message=message))

    @contextmanager
    def alone(self, row: RepositoryView) -> Iterator[None]:
        try:
            yield
        except (Unauthorized, Unreachable):
            raise
        except (RsiError, OSError) as error:
            self.refuse(row, str(error))


def _is_issued(adoption: AdoptionView | None) -> bool:
    return adoption is not None and adoption["state"] == "issued"


def _is_to_be_reverted(row: RepositoryView, adoption: AdoptionView) -> bool:
    """A closed pull request is its repository's last word, on the change or on its revert."""
    last = row["revert"] or adoption
    if last["dropped"] and last["pr"] and last["pr"]["state"] == "closed":
        return False
    return adoption["state"] in ("delivered", "live") and not (
        adoption["reverted_by"] or adoption["reverting"]
    )


def folder_of(row: RepositoryView) -> location.Project | None:
    """The row's checkout, if this machine has it."""
    if not (row["checkout"] and os.path.isdir(row["repo"])):
        return None
    with chdir(row["repo"]):
        here = location.find().on(row["host"])
    return here if here.location == row["checkout"] else None


def _chunks(runs: list[str]) -> Iterator[list[str]]:
    return (runs[start : start + MAX_GATE_RUNS] for start in range(0, len(runs), MAX_GATE_RUNS))


def _grouped(reviewed: Sequence[_Reviewed]) -> list[list[_Reviewed]]:
    groups = defaultdict(list)
    for each in reviewed:
        groups[diffs.without_context(each.review["diff"])].append(each)
    return list(groups.values())


def _repositories(number: int) -> str:
    return f"{number:,} {'repository' if number == 1 else 'repositories'}"


def _show(group: Sequence[_Reviewed], reverting: bool, to_stderr: bool) -> None:
    """The first repository's review in full, and whatever else the others' warn of."""
    first, names = group[0], [each.row["repo"] for each in group]
    say(f"\n{_repositories(len(group))}: {_named(names)}", bold=True, err=to_stderr)
    if group[1:]:
        say(
            f"The lines around the change, the hashes and the evidence are those of {names[0]}.",
            err=to_stderr,
        )
    show_review(first.review, reverting, to_stderr)
    warned = defaultdict(list)
    for each in group[1:]:
        for warning in each.review["warnings"]:
            if warning not in first.review["warnings"]:
                warned[warning].append(each.row["repo"])
    for warning, repos in warned.items():
        say(f"warning for {_named(repos)}: {warning}", err=to_stderr)


def _named(repos: Sequence[str]) -> str:
    more = f" and {len(repos) - _NAMED:,} more" if repos[_NAMED:] else ""
    return ", ".join(repos[:_NAMED]) + more
