"""A project's friction and always-on size, as its latest runs and adoptions measured them."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from rsi_api.ledger.runs import steps
from rsi_api.ledger.tables import Adoption, Approval, Project, Run, Step
from rsi_core.runs.registry import kinds_where
from rsi_core.runs.steps import Pinned, Probed, Reviewed, Suggested

MOMENTS = 40


@dataclass(frozen=True)
class Moment:
    at: datetime
    # Such as `run 3` or `adoption 1`.
    name: str
    # `probes`, `sessions`, `fake`, `adoption` or `revert`.
    source: str
    # The share of tool calls that failed.
    friction: float | None
    always_on: int | None


def moments(session: Session, project: Project) -> list[Moment]:
    """Oldest first."""
    found = [*_measured(session, project), *_adopted(session, project)]
    return sorted(found, key=lambda moment: moment.at)[-MOMENTS:]


def _measured(session: Session, project: Project) -> list[Moment]:
    query = select(Run.id, Run.number, Run.fake, Run.created_at).where(Run.project_id == project.id)
    query = query.where(Run.kind.in_(kinds_where(lambda traits: traits.history)))
    runs = session.execute(query.order_by(Run.id.desc()).limit(MOMENTS)).all()
    results = steps.measurements(session, Run.id.in_([run.id for run in runs]))

    found = []
    for run in runs:
        source, errors, calls, always_on = "fake" if run.fake else "probes", 0, 0, None
        for result in results[run.id]:
            match result:
                case Pinned():
                    always_on = result.always_on
                case Probed():
                    errors, calls = errors + result.tool_errors, calls + result.tool_calls
                case Suggested():
                    source, always_on = "sessions", result.always_on
                    errors, calls = result.tool_errors, result.tool_results
        if results[run.id]:
            found.append(
                Moment(
                    run.created_at, f"run {run.number}", source, errors / calls if calls else None, always_on
                )
            )
    return found


def _adopted(session: Session, project: Project) -> list[Moment]:
    query = select(Adoption, Step).join(Adoption.approval).join(Step, Step.id == Approval.review_id)
    query = query.where(Adoption.project_id == project.id).order_by(Adoption.id.desc()).limit(MOMENTS)
    return [
        Moment(
            adoption.created_at,
            f"adoption {adoption.number}",
            "revert" if adoption.reverts_id else "adoption",
            None,
            result.review["always_on"][1],
        )
        for adoption, step in session.execute(query)
        if adoption.finished and not adoption.rejected and isinstance(result := step.result, Reviewed)
    ]
