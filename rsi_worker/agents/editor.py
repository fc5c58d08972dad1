"""Asking an editor: a mission, a folder to read in, and one retry if the reply is refused."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from rsi_api.ledger.access import teams
from rsi_core.errors import Invalid, Unavailable
from rsi_core.evidence.digest import Digest
from rsi_core.harness.folder import locate
from rsi_core.missions.assembly import Candidate
from rsi_core.missions.evidence import Evidence
from rsi_core.missions.parts import Brief, render
from rsi_core.runs.steps import Edited, MissionUse
from rsi_hosts.protocol import Invocation
from rsi_worker.agents import agent, hosts, rehearsal
from rsi_worker.runtime.job import Job
from rsi_worker.sandbox.box import Box

T = TypeVar("T")
CUT_OFF = "The reply was cut off by the model's token limit. Send a shorter one."


@dataclass(frozen=True)
class Answer(Generic[T]):
    # None if both replies were refused, and then `refusal` says why.
    value: T | None
    refusal: str | None
    retried: bool
    mission: MissionUse


def ask(
    job: Job,
    label: str,
    brief: Brief,
    accept: Callable[[str], T],
    project: Path | None = None,
    question: Callable[[T], None] | None = None,
) -> Answer[T]:
    """`accept` raises Invalid to refuse a reply. The editor finds the folder `project` under `project/`.

    `question` raises Invalid too, for a check that can be wrong. It causes the retry but discards nothing: a second
    reply is not questioned, and if that is refused, the questioned one stands.
    """
    questioned: T | None = None
    refusal, reply, model = None, "", _model(job)
    for prefix in ("", "retry-"):
        mission = brief.mission(refusal)
        job.save_text(f"{label}.{prefix}mission", mission.text)
        box = Box(job, f"{prefix}editor")
        for path, data in brief.files(mission, reply).items():
            target = locate(box.work, path)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(data)
        if project:
            box.show(project, "project")

        tools = job.settings.editor_tools
        invocation = Invocation(model, mission.text, tools, render("system"))
        session = agent.run(job, box, invocation, save_as=f"{label}.{prefix}editor-events")
        if session.killed:
            raise Unavailable(f"The editor did not finish: {session.killed}.")
        reply = session.trajectory.answer
        job.save_text(f"{label}.{prefix}reply", reply)
        try:
            if session.trajectory.stop_reason == "length":
                raise Invalid(CUT_OFF)
            value = accept(reply)
            if question and not prefix:
                questioned = value
                question(value)
            return Answer(value, None, bool(prefix), mission.use)
        except Invalid as error:
            refusal = str(error)
    if questioned is not None:
        return Answer(questioned, None, True, mission.use)
    return Answer(None, job.masked(str(refusal)), True, mission.use)


def _model(job: Job) -> str:
    """A run with no snapshot has pinned no model, so the editor's is looked up and checked here."""
    if "snapshot" in job.results:
        return job.pinned.editor
    with job.lease.off_the_clock():
        name = hosts.login(job).model(job.settings.editor_model).name
    if not job.run.fake:
        teams.require_model(job.claim.team, name)
        # In other runs a probe comes first, and fails if the model is redirected.
        if job.config.sandbox:
            with job.lease.off_the_clock():
                rehearsal.refuse_redirection(job, name)
    return name


def evidence(job: Job, label: str) -> Evidence:
    digest = Digest.model_validate_json(job.read(f"{label}.digest"))
    return Evidence(
        label,
        digest,
        job.trajectory(label),
        job.read(f"{label}.work").decode(),
        job.read(f"{label}.verifier").decode() if digest.failed else "",
    )


def candidate(job: Job, label: str) -> Candidate:
    made = job.results.get(f"propose:{label}") or job.results.get(f"compose:{label}")
    return Candidate(evidence(job, label), job.surface(label), made.notes if isinstance(made, Edited) else "")
