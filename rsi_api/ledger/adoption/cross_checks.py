"""Cross-checks: the load check of a change on each host that the project names besides the run's own."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Select, exists, select
from sqlalchemy.orm import Session

import rsi_hosts
from rsi_api.ledger import blobs
from rsi_api.ledger.control import workers
from rsi_api.ledger.runs import steps
from rsi_api.ledger.tables import Artifact, Run, Step, Worker
from rsi_core.harness.layout import HostName
from rsi_core.harness.loading import host_files
from rsi_core.harness.sharing import archives
from rsi_core.runs.steps import CrossChecked, CrossCheckStep

KIND = "crosscheck"


def attach(session: Session, run: Run, beside: str, by_host: Mapping[HostName, str]) -> None:
    for host, sha in by_host.items():
        blobs.attach(session, run, archives.name(beside, rsi_hosts.get(host).name), sha)


def attached(session: Session, run: Run, beside: str) -> dict[HostName, str]:
    hosts = {archives.name(beside, host): host for host in rsi_hosts.HOSTS if host != run.host}
    found = select(Artifact.name, Artifact.sha).where(Artifact.run_id == run.id, Artifact.name.in_(hosts))
    return {hosts[name]: sha for name, sha in session.execute(found.order_by(Artifact.name))}


def ask(session: Session, run: Run, review: str, surfaces: tuple[str, str]) -> None:
    """A host that has answered for the same files is not started again. One that could not answer is."""
    answered = _answered(steps.of(session, run))
    for host, sha in attached(session, run, host_files.of_review(review)).items():
        if (host, sha, surfaces) not in answered:
            given = {"host": host, "review": review, "files": sha, "surfaces": surfaces}
            steps.add(session, run, CrossCheckStep(kind=KIND, label=f"{review}-{host}", **given))


def of_review(session: Session, run: Run, review: str, surfaces: tuple[str, str]) -> dict[HostName, Step]:
    """For each host, the review's own step, or else the earlier one whose answer stands for it."""
    if not (wanted := attached(session, run, host_files.of_review(review))):
        return {}
    rows = steps.of(session, run)
    own = {_spec(step).host: step for step in rows if step.kind == KIND and _spec(step).review == review}
    answered = _answered(rows)
    found = {host: own.get(host) or answered.get((host, sha, surfaces)) for host, sha in wanted.items()}
    return {host: step for host, step in found.items() if step}


def _answered(rows: Sequence[Step]) -> dict[tuple[HostName, str, tuple[str, str]], Step]:
    done = ((_spec(step), step) for step in rows if step.kind == KIND and step.state == "done")
    return {(spec.host, spec.files, spec.surfaces): step for spec, step in done}


def _spec(step: Step) -> CrossCheckStep:
    return step.spec.expect(CrossCheckStep)


def loss(checks: Mapping[HostName, Step]) -> str | None:
    """Why nobody may adopt the change, if it would take away what another host reads today."""
    results = (step.result for step in checks.values())
    lost = [each for result in results if isinstance(result, CrossChecked) for each in result.lost]
    return " ".join(f"This cannot be adopted, since {each.why}. {each.fix}" for each in lost) or None


def unserved() -> Select[int]:
    """The ids of the waiting cross-checks that no worker would take."""
    takes = Worker.slots.has_key(Step.queue) & Worker.hosts.has_key(Step.host)
    waiting = select(Step.id).where(Step.state == steps.READY, Step.kind == KIND)
    return waiting.where(~exists().where(workers.available(), takes))
