"""A batch's most widespread friction or findings, counted in the query. `recurring.py` gives all, for the report."""

from dataclasses import dataclass

from sqlalchemy import BigInteger, cast, func, select, true
from sqlalchemy.orm import Session

from rsi_api.ledger.database import among
from rsi_api.ledger.runs import measures, steps
from rsi_api.ledger.runs.batches import members
from rsi_api.ledger.tables import Batch, Project, Run
from rsi_core.runs.kinds.lint import Linted
from rsi_core.runs.steps import Result

SHOWN = 10


@dataclass(frozen=True)
class Trouble:
    # As in `Run.troubles`.
    key: str
    repositories: int
    times: int
    # The first run that has it, what it said there, and the call or the line that this is about.
    run: int
    repo: str
    what: str
    where: str


@dataclass(frozen=True)
class Widespread:
    troubles: list[Trouble]
    # How many kinds there are in all, and in how many repositories a probe or a lint ran.
    kinds: int
    measured: int


def of(session: Session, batch: Batch) -> Widespread:
    each = func.jsonb_each_text(Run.troubles).table_valued("key", "value").lateral()
    key = each.c.key.collate("C").label("key")
    repositories, times = func.count(Run.project_id.distinct()), func.sum(cast(each.c.value, BigInteger))
    query = select(key, repositories, times, func.min(Run.id), func.count().over()).select_from(Run)
    query = query.join(each, true()).where(members(batch)).group_by(key)
    top = session.execute(query.order_by(repositories.desc(), times.desc(), key).limit(SHOWN)).all()

    first = among(Run.id, [row[3] for row in top])
    name = func.coalesce(Run.submitted["listed_as"].astext, Project.key)
    runs = {
        row[0]: row[1:]
        for row in session.execute(select(Run.id, Run.number, name).join(Project).where(first))
    }
    results = steps.measurements(session, first)
    troubles = [
        Trouble(key, repos, int(total), *runs[run_id], *_example(key, results[run_id]))
        for key, repos, total, run_id, _ in top
    ]
    measured = select(repositories).where(members(batch), Run.verdict.is_not(None))
    return Widespread(troubles, top[0][4] if top else 0, session.scalars(measured).one())


def _example(key: str, results: list[Result]) -> tuple[str, str]:
    findings = (each for result in results if isinstance(result, Linted) for each in result.findings)
    for finding in findings:
        if measures.group_of(finding) == key:
            return finding["message"], f"{finding['path']}:{finding['line']}"
    friction = (each for probe in measures.probes_among(results) for each in probe.friction)
    return key, next(each.call for each in friction if each.error == key)
