"""Stand-ins for GitHub and GitLab on loopback, written from their API descriptions."""

import json
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode

from tests.teams.listeners import Handler, Listener

PER_PAGE = 2


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: dict | None


@dataclass
class Stored:
    number: int
    branch: str
    body: str | None = None
    state: str = "open"
    fork: bool = False


class Scripted(Listener):
    """Gives the answers in `scripted` in turn, each a status, a body and any headers. None leaves one to `respond`."""

    def __init__(self):
        super().__init__(_Handler)
        self.requests, self.scripted = [], []

    def respond(self, _request):
        return 404, {"message": "Not Found"}

    def methods(self):
        return [request.method for request in self.requests]


class _Handler(Handler):
    def do_GET(self):  # noqa: N802
        path, _, query = self.path.partition("?")
        body = json.loads(self.body() or "null")
        self.server.requests.append(
            request := Request(self.command, path, dict(parse_qsl(query)), self.headers, body)
        )
        scripted = self.server.scripted.pop(0) if self.server.scripted else None
        status, content, *headers = scripted or self.server.respond(request)
        self.answer(status, content if isinstance(content, bytes) else json.dumps(content).encode(), headers)

    do_POST = do_PATCH = do_PUT = do_GET  # noqa: N815


class _Forge(Scripted):
    def __init__(self):
        super().__init__()
        self.pulls = []
        # The host that its links to further pages name.
        self.links_to = self.url

    def add(self, branch, **fields):
        self.pulls.append(Stored(len(self.pulls) + 1, branch, **fields))
        return self.pulls[-1]

    def respond(self, request):
        if not request.path.startswith(self.route):
            return super().respond(request)
        if number := request.path.removeprefix(self.route).strip("/"):
            pull = self.pulls[int(number) - 1]
            if (request.method, request.body) == self.closing:
                pull.state = "closed"
            return 200, self.shown(pull)
        if request.method == "POST":
            branch, body = (request.body[name] for name in self.fields)
            if any((pull.branch, pull.state, pull.fork) == (branch, "open", False) for pull in self.pulls):
                return self.duplicate
            return 201, self.shown(self.add(branch, body=body))
        states = ("open", "closed", "merged") if request.query.get("state") == "all" else ("open",)
        found = [
            pull for pull in self.pulls[::-1] if pull.state in states and self.matches(pull, request.query)
        ]
        page = int(request.query.get("page", 1))
        following = f"{self.links_to}/by-id/7?{urlencode(request.query | {'page': page + 1})}"
        links = [("Link", f'<{following}>; rel="next", <{self.links_to}/by-id/7>; rel="first"')]
        shown = [self.shown(pull) for pull in found[(page - 1) * PER_PAGE : page * PER_PAGE]]
        return 200, shown, *(links if found[page * PER_PAGE :] else [])


class GitHub(_Forge):
    kind, repository, route = "github", "acme/shop", "/code/api/v3/repos/acme/shop/pulls"
    fields, closing, most_bytes = ("head", "body"), ("PATCH", {"state": "closed"}), 65_536
    duplicate = (
        422,
        {"message": "Validation Failed", "errors": [{"message": "A pull request already exists."}]},
    )

    def matches(self, pull, query):
        return query["head"] == f"acme:{pull.branch}"

    def shown(self, pull):
        return {
            "number": pull.number,
            "html_url": f"{self.url}/pull/{pull.number}",
            "state": "open" if pull.state == "open" else "closed",
            "merged_at": "2026-01-01T00:00:00Z" if pull.state == "merged" else None,
            "body": pull.body,
            "head": {"ref": pull.branch, "repo": {"id": 8 if pull.fork else 7}},
            "base": {"ref": "main", "repo": {"id": 7}},
        }


class GitLab(_Forge):
    kind, repository = "gitlab", "acme/web/shop"
    route = "/code/api/v4/projects/acme%2Fweb%2Fshop/merge_requests"
    fields, closing, most_bytes = (
        ("source_branch", "description"),
        ("PUT", {"state_event": "close"}),
        1_048_576,
    )
    duplicate = 409, {"message": ["Another open merge request already exists for this source branch"]}

    def matches(self, pull, query):
        return query["source_branch"] == pull.branch

    def shown(self, pull):
        return {
            "id": 900 + pull.number,
            "iid": pull.number,
            "web_url": f"{self.url}/pull/{pull.number}",
            "state": "opened" if pull.state == "open" else pull.state,
            "description": pull.body,
            "source_branch": pull.branch,
            "source_project_id": 8 if pull.fork else 7,
            "target_project_id": 7,
        }
