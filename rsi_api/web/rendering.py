"""Turning templates into pages. Every value is escaped, and what could hide or reorder text is spelled out."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar
from urllib.parse import urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rsi_api.views import reasons
from rsi_api.web import diff, forms, intervals, pictures, words
from rsi_core import text
from rsi_core.batches import wording as batched
from rsi_core.comparison import wording as compared
from rsi_core.evolution import wording as searched
from rsi_core.forecast import wording as forecasts
from rsi_core.pruning import wording as pruned
from rsi_core.repositories import projects
from rsi_core.runs import holds, pull_requests
from rsi_core.runs import wording as runs_wording
from rsi_core.schedules import wording as scheduled
from rsi_core.trials import changes, report, wording

T = TypeVar("T")


def _printable(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return text.inert(value)
    return "" if value is None else value


_templates = Environment(
    loader=PackageLoader("rsi_api.web"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_printable,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {
    "batched": batched,
    "compared": compared,
    "forecasts": forecasts,
    "holds": holds,
    "intervals": intervals,
    "pictures": pictures,
    "pruned": pruned,
    "report": report,
    "said": runs_wording,
    "scheduled": scheduled,
    "searched": searched,
    "wording": wording,
}
_templates.tests["whole_hold"] = holds.is_whole
_templates.filters |= {
    "ago": words.ago,
    "byte_size": text.byte_size,
    "cd": words.cd,
    "change_row": compared.row,
    "changed_rows": changes.rows,
    "counted": text.count,
    "diff_files": diff.files,
    "dollars": text.dollars,
    "duration": words.duration,
    "evidence": words.evidence,
    "grouped": "{:,}".format,
    "json": json.dumps,
    "on_page": reasons.on_page,
    "on_target": pull_requests.on_target,
    "one_line": text.one_line,
    "pr_brief": pull_requests.brief,
    "pr_delay": pull_requests.delay,
    "pr_sentence": pull_requests.sentence,
    "project_name": projects.name,
    "prose": words.prose,
    "sentence_case": words.sentence_case,
    "tone": words.tone,
    "window": text.window,
}


def link(request: Request, path: str, /, **query: object) -> str:
    """Links are relative, so they work behind a proxy that adds to the path."""
    refusal = forms.refusal_of(request)
    depth = (refusal.raw_path if refusal else request.scope["raw_path"]).count(b"/") - 2
    stated = urlencode({name: value for name, value in query.items() if value not in (None, "")}, doseq=True)
    return f"{'../' * depth or './'}{path}{'?' if stated else ''}{stated}"


def page(request: Request, template: str, status: int, **values: object) -> HTMLResponse:
    path = request.scope["raw_path"].decode(errors="replace").split("/", 2)[2]
    query = {name: request.query_params.getlist(name) for name in request.query_params}
    refusal = forms.refusal_of(request)
    common = {
        "visit": getattr(request.state, "visit", None),
        "method": request.method,
        "path": path,
        "query": urlencode(query, doseq=True),
        "refusal": refusal,
        "stray": None,
        "link": partial(link, request),
        "here": lambda **changed: link(request, path, **(query | changed)),
    }
    render = partial(_templates.get_template(f"{template}.html").render, common | values)
    drawn = render()
    if refusal and not refusal.is_placed:
        drawn = render(stray=refusal.error)
    return HTMLResponse(drawn, refusal.error.status if refusal else status)


@dataclass(frozen=True)
class NumberedPage(Generic[T]):
    """One page of a list that is wholly in memory."""

    rows: Sequence[T]
    number: int
    pages: int
    total: int


def paginate(rows: Sequence[T], number: int, size: int) -> NumberedPage[T]:
    pages = max(1, math.ceil(len(rows) / size))
    number = min(number, pages)
    return NumberedPage(rows[(number - 1) * size : number * size], number, pages, len(rows))
