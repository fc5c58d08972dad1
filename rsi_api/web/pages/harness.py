"""A project's harness: what it has gained over time, and its text."""

from fastapi import APIRouter, Response

from rsi_api.views import lists
from rsi_api.views.projects import annotations, harness, measures
from rsi_api.web import course
from rsi_api.web.rendering import paginate
from rsi_api.web.visits import PageNumber, Visitor
from rsi_core.wire.requests import Name

router = APIRouter()
_PASSAGES_A_PAGE = 200


@router.get("/project/harness")
def show(visit: Visitor, key: Name, host: str = "", file: str = "", page: PageNumber = 1) -> Response:
    """A host or a file that the cluster no longer has gives way to the first."""
    with visit.db.transaction() as session:
        project = lists.project(session, visit.who.team_id, key)
        measured, hosts = measures.course(session, project), harness.by_host(session, project)
        linted = annotations.last_lint(session, project)
        seen = hosts.get(host) or next(iter(hosts.values()), None)
        annotated = annotations.annotate(session, seen, linted) if seen else None
    values: dict[str, object] = {"unplaced": linted.result.findings if linted else []}
    if seen and annotated:
        readers = harness.readers(seen.surface, hosts)
        paths = list(dict.fromkeys([*annotated.parts, *readers, *annotated.remarks]))
        file = file if file in paths else next(iter(paths), "")
        text = annotations.passages(seen.surface, file, annotated) if file else []
        values = {"annotated": annotated, "readers": readers, "paths": paths, "file": file}
        values |= {"unplaced": annotated.unplaced, "passages": paginate(text, page, _PASSAGES_A_PAGE)}
    return visit.page(
        "project/harness",
        project=project,
        measured=measured,
        draw=course.draw,
        hosts=hosts,
        seen=seen,
        linted=linted,
        **values,  # type: ignore[arg-type]
    )
