"""Every route, as every role, as another team and with no token."""

import hashlib
import re
from base64 import b64encode
from dataclasses import dataclass, field

import pytest
from fastapi.routing import iter_route_contexts

from rsi_core.errors import NotFound
from rsi_core.repositories.pieces import Tree
from rsi_core.wire.views import ROLES
from tests.support.teams import Team, ask
from tests.support.worker import Worker

UPLOAD, PROJECT = b"an upload", "example.test/shop"
TREE = Tree.of_bytes(UPLOAD)
ABOUT_THE_CALLER = ("GET /v1/me", "POST /v1/web/links")


@dataclass
class Route:
    # The least role that may call it; None if it needs no token.
    role: str | None
    body: object = field(default_factory=dict)
    query: str = ""
    # What those who may call it get, in a team whose run 1 is adopted.
    status: int = 200


def table(submission, approval, spare_team):
    near, scope = f"project={PROJECT}", {"team": spare_team}
    return {
        "GET /healthz": Route(None),
        "GET /readyz": Route(None),
        "GET /openapi.json": Route(None),
        "GET /docs": Route(None),
        "GET /docs/oauth2-redirect": Route(None),
        "GET /static-offline-docs/swagger-ui.css": Route(None),
        "GET /metrics": Route("admin"),
        "GET /": Route(None, status=303),
        "GET /web": Route(None, status=303),
        "GET /v1/me": Route("viewer"),
        "POST /v1/web/links": Route("viewer"),
        "GET /v1/runs": Route("viewer", query=near),
        "GET /v1/runs/latest": Route("viewer", query=near),
        "GET /v1/runs/{number}": Route("viewer"),
        "GET /v1/runs/{number}/evidence": Route("viewer"),
        "GET /v1/runs/{number}/evidence/{name}": Route("viewer"),
        "GET /v1/runs/{number}/candidates/{label}/diff": Route("viewer"),
        "GET /v1/runs/{number}/steps/{name}": Route("viewer"),
        "GET /v1/adoptions": Route("viewer"),
        "GET /v1/adoptions/unfinished": Route("viewer", query="checkout=laptop:/shop"),
        "GET /v1/adoptions/{number}": Route("viewer"),
        "GET /v1/adoptions/{number}/changes": Route("viewer"),
        "POST /v1/adoptions/tracking": Route("viewer", {"project": PROJECT}),
        "GET /v1/library": Route("viewer"),
        "GET /v1/history": Route("viewer", query=f"{near}&evidence=true"),
        "POST /v1/history": Route("maintainer", {"project": PROJECT, "history": "0" * 64}, status=404),
        "GET /v1/project": Route("viewer", query=near),
        "POST /v1/project/mode": Route("member", {"project": PROJECT, "mode": "review"}),
        "POST /v1/project/outcomes": Route("member", {"project": PROJECT, "judgements": []}),
        "POST /v1/runs/{number}/auto-approvals": Route("member", approval, status=403),
        "GET /v1/library/adoption": Route("viewer", query=f"{near}&entry=shop/tidy-up"),
        "GET /v1/blobs/{sha}/presence": Route("member"),
        "PUT /v1/blobs/{sha}": Route("member", UPLOAD),
        "POST /v1/trees/{root}/lacking": Route("member", {"prefixes": b64encode(TREE.root[:6]).decode()}),
        "PUT /v1/trees/{root}": Route("member", b"", status=409),
        "GET /v1/storage": Route("viewer"),
        "POST /v1/storage/free": Route("maintainer", {"keep_runs": 20}),
        "POST /v1/runs/{number}/stop": Route("member"),
        "POST /v1/runs/{number}/resume": Route("member", status=409),
        "POST /v1/runs/{number}/decline": Route("member", status=409),
        "POST /v1/runs/{number}/reviews": Route("member", status=400),
        "POST /v1/runs/{number}/approvals": Route("maintainer", approval),
        "POST /v1/runs/{number}/withdrawals": Route("member", status=409),
        "POST /v1/adoptions/{number}/delivery": Route("maintainer", status=409),
        "POST /v1/adoptions/{number}/events": Route("maintainer", {"event": "delivered"}),
        "POST /v1/adoptions/{number}/pull-request": Route("maintainer", status=409),
        "GET /v1/batches/latest": Route("viewer"),
        "GET /v1/batches/{number}": Route("viewer"),
        "GET /v1/batches/{number}/report": Route("viewer"),
        "GET /v1/batches/{number}/changes": Route("viewer", query="since=1", status=400),
        "GET /v1/schedules": Route("viewer"),
        "POST /v1/schedules": Route("member", {"cron": "@daily", "batch": {}}, status=400),
        "POST /v1/schedules/{number}/pause": Route("member", status=404),
        "POST /v1/schedules/{number}/resume": Route("member", status=404),
        "POST /v1/schedules/{number}/remove": Route("member", status=404),
        "POST /v1/batches/{number}/stop": Route("member"),
        "GET /v1/batches/{number}/reviews": Route("viewer", query="runs=1"),
        "POST /v1/batches/{number}/reviews": Route("member"),
        "POST /v1/batches/{number}/approvals": Route("maintainer"),
        "POST /v1/batches/{number}/retry": Route("member"),
        "POST /v1/batches/{number}/decline": Route("member"),
        "POST /v1/batches": Route("member"),
        "POST /v1/runs": Route("member", submission),
        "GET /v1/admin/teams": Route("admin"),
        "POST /v1/admin/teams": Route("admin", {"name": f"{spare_team}-new"}),
        "POST /v1/admin/teams/{team}": Route("admin", {"slots": 9}),
        "POST /v1/admin/teams/{team}/runs/{number}/abort": Route("admin"),
        "GET /v1/admin/tokens": Route("admin"),
        "POST /v1/admin/tokens": Route("admin", scope | {"user": "newcomer"}),
        "POST /v1/admin/tokens/{number}/revoke": Route("admin"),
        "POST /v1/admin/tokens/{number}/abort": Route("admin"),
        "GET /v1/admin/queues": Route("admin"),
        "POST /v1/admin/queues/pause": Route("admin", scope),
        "POST /v1/admin/queues/drain": Route("admin", scope),
        "POST /v1/admin/queues/stop": Route("admin", scope),
        "POST /v1/admin/queues/resume": Route("admin", scope),
        "GET /v1/admin/workers": Route("admin"),
        "POST /v1/admin/workers/drain": Route("admin", {"name": "adopter"}),
        "POST /v1/admin/workers/resume": Route("admin", {"name": "adopter"}),
        "GET /v1/admin/spend": Route("admin"),
        "GET /v1/admin/cap": Route("admin"),
        "POST /v1/admin/cap": Route("admin", {"daily_usd": None}),
        "GET /v1/admin/models": Route("admin"),
        "POST /v1/admin/models": Route("admin", {"name": "local", "calls": None}),
        "GET /v1/admin/audit": Route("admin"),
    }


class Scene:
    """A team with an adopted run and its lesson, and what a stranger was told before it had either."""

    def __init__(self, ledger):
        self.ledger, self.team, spare = ledger, Team(ledger, Worker(ledger, "adopter").work), Team(ledger)
        self._spare_token = spare.client().get("/me")["id"]
        member, approval = self.team.person("member"), {"review": "review:1", "files": []}
        self.routes = table(member.body(project=PROJECT, queue=True), approval, spare.name)
        self.told_before = self.told_to_a_stranger()
        member.client.post("/batches")
        run = self.team.ended(member.submit("loop", project=PROJECT))
        review = self.team.review(run)
        approval["files"] = review["review"]["files"]
        self.team.approve(run, review)
        self.team.until(run, lambda status: (status["reflector"] or "").startswith("wrote a lesson"))

    def call(self, name, token):
        method, path = name.split()
        route = self.routes[name]
        path = path.format(
            number=self._spare_token if "/tokens/" in path else 1,
            name="review:1" if "/steps/" in path else "ref0",
            label="final0",
            sha=hashlib.sha256(UPLOAD).hexdigest(),
            root=TREE.root.hex(),
            team=self.team.name,
        )
        body = None if method == "GET" else route.body
        return ask(self.ledger.url, method, f"{path}?{route.query}", token, body)

    def told_to_a_stranger(self):
        """The stranger has the same name and role as the team's maintainer."""
        token = Team(self.ledger).token()
        return {
            name: self.call(name, token)
            for name in self.routes
            if "/v1/" in name and name not in ABOUT_THE_CALLER
        }


@pytest.fixture(scope="module")
def ledger(standing_ledger):
    """All tests here share one scene."""
    return standing_ledger.reset()


@pytest.fixture(scope="module")
def scene(ledger):
    return Scene(ledger)


def test_the_table_has_every_route_of_the_app(ledger, scene):
    served = {
        f"{method} {route.path}" if route.methods else f"GET {route.path}/swagger-ui.css"
        for route in iter_route_contexts(ledger.app.routes)
        for method in (route.methods or {"GET"}) - {"HEAD"}
    }
    # The dashboard is mounted at /web, and test_pages.py goes through its routes.
    assert served - {"GET /web/swagger-ui.css"} == scene.routes.keys()


@pytest.mark.parametrize("token", [None, "rsi_never_issued"])
def test_without_a_valid_token_only_the_public_routes_answer(scene, token):
    got = {name: scene.call(name, token).status for name in scene.routes}
    assert got == {name: 401 if route.role else route.status for name, route in scene.routes.items()}


@pytest.mark.parametrize("role", ROLES)
def test_each_role_may_call_its_routes_and_no_others(scene, role):
    allowed = [None, *ROLES[: ROLES.index(role) + 1]]
    got = {name: scene.call(name, scene.team.token(role)).status for name in scene.routes}
    assert got == {
        name: route.status if route.role in allowed else 403 for name, route in scene.routes.items()
    }


def test_every_change_by_an_admin_is_in_the_audit_log_and_no_refused_one_is(ledger, scene):
    def entries():
        return ledger.sql("SELECT user_name, action, detail FROM audit ORDER BY id")

    admin, maintainer = ledger.token(scene.team.name, "auditee", "admin"), scene.team.token()
    scene.routes["POST /v1/admin/teams"].body["name"] += "-2"
    for name in (name for name in scene.routes if re.match("(?!GET).* /v1/admin/", name)):
        before = entries()
        assert [scene.call(name, token).status for token in (maintainer, admin)] == [403, 200]
        ((user, action, detail),) = entries()[len(before) :]
        assert (user, bool(action and detail)) == ("auditee", True), name
    scene.routes["POST /v1/admin/teams"].body["name"] += "-3"


def test_another_team_is_told_just_what_it_was_told_before_the_work_existed(scene):
    scene.call("PUT /v1/blobs/{sha}", scene.team.token())
    told = scene.told_to_a_stranger()
    assert told == scene.told_before
    assert {answer.status for name, answer in told.items() if "{number}" in name} == {403, 404}
    assert told["GET /v1/blobs/{sha}/presence"].json == {"present": False}
    assert "lesson" in scene.call("GET /v1/library", scene.team.token()).text


def test_the_same_project_and_upload_in_two_teams_share_no_lock_number_or_lesson(scene, rival, worker):
    def lessons(team, run):
        return "A fake lesson" in team.client().get(f"/runs/{run['run']}/evidence/inv0.mission")["text"]

    own = scene.team.ended(scene.team.submit("loop", project=PROJECT, queue=True))
    held = scene.team.submit(project=PROJECT)
    worker.claim()
    assert rival.person().source == scene.team.person().source
    run = rival.ended(rival.submit("loop", project=PROJECT))
    assert (run["run"], run["outcome"], run["comparison"]) == ("1", "pending", None)
    assert (lessons(scene.team, own), lessons(rival, run)) == (True, False)
    with pytest.raises(NotFound):
        rival.client().post(f"/runs/{held['run']}/stop")
    assert scene.team.status(held)["state"] == "running"
    scene.team.client().post(f"/runs/{held['run']}/stop")


def test_the_names_of_evidence_do_not_count_other_teams_attempts(scene, rival):
    run = rival.ended(rival.submit(settings={"setup": "false"}))
    assert rival.client().get(f"/runs/{run['run']}/evidence")["names"] == ["setup.attempt1-setup-log"]
