"""Adding a history to a project's ledger, in one transaction.

Rows are matched by their uids, so a repeat adds nothing. What this cluster made itself never changes, except that
a revert from elsewhere takes effect. Everything new hangs on a run of the kind `imported`, whose source is a
checkout: so no address or branch from an export ever reaches a worker.
"""

from collections import Counter
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session, selectinload

import rsi_hosts
from rsi_api.ledger import states, tables
from rsi_api.ledger.access import audit, teams
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.database import Database, among
from rsi_api.ledger.history import library, uploads
from rsi_api.ledger.history.uploads import Evidence
from rsi_api.ledger.runs import locks
from rsi_api.ledger.tables import (
    Adoption,
    Approval,
    Artifact,
    Candidate,
    Event,
    Lesson,
    Outcome,
    PushedBranch,
    Run,
)
from rsi_core.errors import Conflict, TooLarge
from rsi_core.harness import diffs
from rsi_core.harness.surface import Surface
from rsi_core.history import trust
from rsi_core.history.records import PROGRESS, History, PastAdoption, PastLesson, PastRun
from rsi_core.limits import MAX_HISTORY_RECORDS
from rsi_core.runs.kinds.imported import ImportedRun
from rsi_core.runs.registry import RUN_KINDS
from rsi_core.runs.steps import AdoptionStep
from rsi_core.settings.schema import resolve
from rsi_core.wire.requests import Checkout, Import
from rsi_core.wire.views import Imported

# Begins the basis of a lesson that nothing in this cluster has borne out or retired.
FROM_EXPORT = "imported; its export says"


def load(database: Database, caller: Caller, request: Import) -> Imported:
    """The slow work comes first, so that the one transaction which adds rows holds its locks briefly."""
    with database.transaction() as session:
        uploaded = uploads.fetch(session, caller, request)
    history, notes = uploads.admit(uploaded)
    with database.transaction(slow=True) as session:
        evidence = uploads.store_evidence(session, caller, history)
    with database.transaction(slow=True) as session:
        return _Import(session, caller, request).add(history, evidence, notes)


class _Import:
    def __init__(self, session: Session, caller: Caller, request: Import) -> None:
        self.session, self.caller, self.request = session, caller, request
        self.resolved, self.team = resolve(request.layers), teams.lock(session, caller.team_id)
        self.project = locks.lock_project(session, self.team.id, request.project)
        here = Run.project_id == self.project.id
        known = session.execute(select(Run.id, Run.uid, Run.host, Run.fake).where(here)).all()
        self.host_and_fake = {row.uid: (row.host, row.fake) for row in known}
        self.run_uids = {row.id: row.uid for row in known}
        self.runs = {
            run.uid: run for run in session.scalars(select(Run).where(here, Run.imported.is_not(None)))
        }
        adoptions = select(Adoption).filter_by(project_id=self.project.id)
        loaded = adoptions.options(selectinload(Adoption.outcomes))
        self.adoptions = {row.uid: row for row in session.scalars(loaded)}
        self.lessons = {row.uid: row for row in session.scalars(select(Lesson).join(Run).where(here))}
        self.added = Imported(adoptions=0, lessons=0, runs=0, evidence=0, updates=0, domains=[], notes=[])

    def add(self, history: History, evidence: Evidence, notes: list[str]) -> Imported:
        self._check_agreement(history)
        new = [past for past in history.oldest_first if past.id not in self.adoptions]
        self._add_runs(history, {past.run for past in new})
        self._add_candidates(new)
        self._add_adoptions(new)
        for past in history.adoptions:
            self._update(self.adoptions[past.id], past)
        self._attach(evidence)
        self._learn(history)
        # Rows stay for good, and beyond the limit the project could never be exported again.
        for noun, rows in (("runs", self.runs), ("adoptions", self.adoptions), ("lessons", self.lessons)):
            if self.added.get(noun) and len(rows) > MAX_HISTORY_RECORDS:
                raise TooLarge(
                    f"The project would have {len(rows):,} {noun}. The limit is {MAX_HISTORY_RECORDS:,}."
                )
        self.added["notes"] = notes
        detail = {"project": self.project.key, "history": self.request.history, **self.added}
        audit.record(self.session, self.caller, "import", detail)
        return self.added

    def _check_agreement(self, history: History) -> None:
        """The history was validated against its own copies of these rows, so those must match the ledger's."""
        wrong = [
            run.id
            for run in history.runs
            if self.host_and_fake.get(run.id) not in (None, (run.host, run.fake))
        ]
        for past in history.adoptions:
            if row := self.adoptions.get(past.id):
                known = (row.entry, self.run_uids[row.run_id], row.reverts.uid if row.reverts else None)
                if not row.delivered or known != (past.entry, past.run, past.reverts):
                    wrong.append(past.id)
        if wrong:
            raise Conflict(f"Nothing was imported: the record {wrong[0]} contradicts this project's ledger.")

    def _add_runs(self, history: History, wanted: set[UUID]) -> None:
        """A run of this cluster gets an imported copy if another cluster has added to it, such as a revert."""
        for past in sorted(history.runs, key=lambda run: (run.created, run.id)):
            if past.id not in self.runs and (past.id in wanted or past.id not in self.host_and_fake):
                self.runs[past.id] = self._run(past)
                self.added["runs"] += 1
        self.session.add_all(self.runs.values())
        self.session.flush()

    def _run(self, past: PastRun) -> Run:
        self.team.last_run += 1
        key, empty = self.project.key, Surface.empty(rsi_hosts.layout_of(past.host))
        source = Checkout(
            subdir=self.request.subdir, snapshot=None, surface=empty.sha, commit=None, warnings=[]
        )
        submission = ImportedRun(task=past.task, project=key, origin=key, source=source)
        return Run(
            **past.model_dump(include={"host", "domain", "fake", "outcome", "selected", "seconds"}),
            team_id=self.team.id,
            number=self.team.last_run,
            project_id=self.project.id,
            origin=key,
            user_name=self.caller.user,
            token_id=self.caller.token_id,
            connections=[],
            kind=submission.kind,
            submitted=submission.model_dump(),
            resolved=self.resolved,
            state="done",
            created_at=past.created,
            ended_at=past.created,
            uid=past.id,
            imported=past.model_dump(include={"kind", "user", "usd"})
            | {"probes": [p.view() for p in past.probes]},
        )

    def _add_candidates(self, new: list[PastAdoption]) -> None:
        """An export holds only the candidates that were adopted."""
        rows = []
        for past in new:
            run = self.runs[past.run]
            layout, kind = rsi_hosts.layout_of(run.host), RUN_KINDS[(run.imported or {})["kind"]]
            paths = (change.path for change in past.changes)
            edits = {p: "rules" if p in layout.rules_names else layout.component(p, "") for p in paths}
            rows.append({"run_id": run.id, "label": past.label, "edits": edits, "probed": kind.traits.edits})
        if rows:
            add = insert(Candidate).values(team_id=self.team.id, offered=False).on_conflict_do_nothing()
            self.session.execute(add, rows)

    def _add_adoptions(self, new: list[PastAdoption]) -> None:
        """Each gets a review, and the importer's approval of it, as every adoption has."""
        counted = select(tables.Step.run_id, func.count()).join(Run).filter_by(project_id=self.project.id)
        counted = counted.where(tables.Step.kind == "review").group_by(tables.Step.run_id)
        so_far, reviews, team = dict(self.session.execute(counted).all()), [], {"team_id": self.team.id}
        for past in new:
            run = self.runs[past.run]
            so_far[run.id] = so_far.get(run.id, 0) + 1
            spec = AdoptionStep(kind="review", label=str(so_far[run.id]), surface=past.label)
            about = {"name": spec.name, "kind": spec.kind, "given": spec.model_dump(exclude_defaults=True)}
            reviews.append(
                tables.Step(**team, **about, run_id=run.id, queue="adopt", bulk=False, state="done")
            )
        self.session.add_all(reviews)
        run_ids = [review.run_id for review in reviews]
        self.session.execute(states.move_all(Run, "adopted").where(among(Run.id, run_ids)))
        self.session.flush()
        # A revert names the row that it undoes. With the ids drawn first, all rows go in together.
        draw = select(func.nextval("adoptions_id_seq")).select_from(func.generate_series(1, len(new)))
        for past, review, its_id in zip(new, reviews, sorted(self.session.scalars(draw)), strict=True):
            self.team.last_adoption += 1
            files = diffs.hashes(past.changes)
            self.adoptions[past.id] = row = Adoption(
                **team,
                **past.model_dump(include={"label", "domain", "slug", "aim"}),
                id=its_id,
                number=self.team.last_adoption,
                project_id=self.project.id,
                run_id=review.run_id,
                approval=Approval(**team, review_id=review.id, user_name=self.caller.user, files=files),
                reverts_id=self.adoptions[past.reverts].id if past.reverts else None,
                changes=diffs.CHANGES.dump_json(past.changes),
                # No trial in this cluster has compared its surfaces.
                surface_before="",
                surface_after="",
                created_at=past.created,
                uid=past.id,
                imported=past.model_dump(include={"user", "auto", "branch"}),
                events=[Event(**team, kind=kind) for kind in ("issued", "delivered")],
                outcomes=[],
                pushed=None,
            )
            self.session.add(row)
        self.added["adoptions"] = len(new)
        self.session.flush()

    def _update(self, row: Adoption, past: PastAdoption) -> None:
        """Add the outcomes and the merge that an imported adoption has had in its own cluster since."""
        if not row.imported:
            return
        judged = {outcome.session for outcome in row.outcomes}
        news = [
            Outcome(team_id=row.team_id, imported=True, **dict(each))
            for each in past.outcomes
            if each.session not in judged
        ]
        row.outcomes += news
        if arrived := past.live and row.state == "delivered":
            states.move(row, "live")
        self.added["updates"] += len(news) + arrived + self._update_pull_request(row, past)

    def _update_pull_request(self, row: Adoption, past: PastAdoption) -> bool:
        """An export has no address, so the pull request is shown and never followed."""
        if past.pr is None or (row.pushed and row.pushed.pr_state in ("merged", past.pr.state)):
            return False
        pushed = row.pushed = row.pushed or PushedBranch(team_id=row.team_id)
        pushed.pr_number, pushed.pr_state = past.pr.number, past.pr.state
        pushed.dropped = past.pr.state == "closed" and not past.live
        return True

    def _attach(self, evidence: Evidence) -> None:
        named = select(Artifact.run_id, Artifact.name).join(Run).where(Run.imported.is_not(None))
        there = set(map(tuple, self.session.execute(named.where(Run.project_id == self.project.id))))
        for uid, run in self.runs.items():
            for name, sha in evidence.get(uid, {}).items():
                if (run.id, name) not in there:
                    self.session.add(
                        Artifact(team_id=run.team_id, run_id=run.id, name=name, sha=sha, keep=True)
                    )
                    self.added["evidence"] += 1

    def _learn(self, history: History) -> None:
        for run in history.runs:
            for lesson in run.lessons if run.id in self.runs else []:
                self._lesson(lesson, run.id, None)
        for past in history.oldest_first:
            for lesson in past.lessons if self.adoptions[past.id].imported else []:
                self._lesson(lesson, past.run, self.adoptions[past.id])
        # The lessons of a reverted adoption retire, whatever the export says and whichever cluster reverted it.
        undone = select(Adoption.reverts_id).filter_by(project_id=self.project.id, branch=None)
        library.retire(self.session, undone.where(Adoption.events.any(Event.kind == "delivered")))
        self._retire_twins()
        imported = [row for row in self.lessons.values() if row.imported]
        for domain, fake in sorted({(row.domain, row.fake) for row in imported}):
            library.cap(self.session, self.team.id, domain, fake)
        self.added["domains"] = sorted({past.domain for past in history.adoptions})

    def _retire_twins(self) -> None:
        """Of a change that release 0.1.0 recorded twice, one revert takes out both records."""
        made = [row for row in self.adoptions.values() if row.reverts_id is None]
        times = Counter((row.run_id, row.label) for row in made)
        library.retire(
            self.session, [row.id for row in made if times[row.run_id, row.label] > 1 and row.reverted_by]
        )

    def _lesson(self, past: PastLesson, run_uid: UUID, adoption: Adoption | None) -> None:
        if (row := self.lessons.get(past.id)) is None:
            run = self.runs[run_uid]
            self.lessons[past.id] = row = Lesson(
                **past.model_dump(include={"cue", "text", "evidence", "confidence"}),
                team_id=run.team_id,
                run_id=run.id,
                domain=(adoption or run).domain,
                fake=run.fake,
                created_at=past.created,
                uid=past.id,
            )
            self.session.add(row)
            self.added["lessons"] += 1
        elif not (row.imported and row.basis.startswith(FROM_EXPORT)):
            return
        elif PROGRESS.index(past.standing) > PROGRESS.index(row.imported["standing"]) or (
            adoption and not row.adoption_id and row.standing == "candidate"
        ):
            self.added["updates"] += 1
        else:
            return
        row.adoption_id = row.adoption_id or (adoption.id if adoption else None)
        row.imported = {"standing": past.standing, "basis": past.basis}
        row.standing = trust.standing(past.standing, adopted=row.adoption_id is not None)
        row.basis = f"{FROM_EXPORT} {past.standing}, as {' '.join(past.basis.split())}"
