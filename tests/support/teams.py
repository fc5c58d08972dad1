"""Teams, and what their people do through the API."""

import http.client
import json
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

from rsi_cli.adoption import gate
from tests.support.submitter import Submitter

SLOTS = 3
# Real pi, on the scripted model.
PAID = {"solverModel": "local/model", "editorModel": "local/model"}


class Team:
    """`meanwhile` is called whenever the team waits for steps. At the ledger tier it takes them."""

    def __init__(self, shared, meanwhile=lambda: None, **policy):
        self.shared, self.name, self.meanwhile = shared, shared.team(**policy), meanwhile
        # Each is made once, when it is first asked for.
        self.token, self.person = cache(self._token), cache(self._person)

    def _token(self, role="maintainer", user=None):
        return self.shared.token(self.name, user or role, role)

    def _person(self, *who):
        return Submitter(self.client(*who))

    def client(self, *who):
        return self.shared.client(self.token(*who))

    def set(self, **policy):
        return self.shared.admin.post(f"/admin/teams/{self.name}", policy)

    def view(self):
        return next(
            each for each in self.shared.admin.get("/admin/teams")["teams"] if each["team"] == self.name
        )

    def submit(self, *args, **fields):
        return self.person().submit(*args, **fields)

    def status(self, run):
        return self.person().status(run)

    def until(self, run, condition):
        self.meanwhile()
        return self.person().until(run, condition)

    def ended(self, run):
        return self.until(run, lambda status: status["state"] == "done" and not status["reserved_usd"])

    def review(self, run, *who, **what):
        """The gate's step, once it has worked out what would be written."""
        client = self.client(*who)
        here = {} if run["repo"] else {"checkout": "laptop:/shop", "current": self.person().source["surface"]}
        return self._step(client, run, client.post(f"/runs/{run['run']}/reviews", here | what))

    def approve(self, run, review, *who):
        client, approval = self.client(*who), {"review": review["name"], "files": review["review"]["files"]}
        step = self._step(client, run, client.post(f"/runs/{run['run']}/approvals", approval))
        if not run["repo"]:
            client.post(f"/adoptions/{step['adoption']}/events", {"event": "delivered"})
        return client.get(f"/adoptions/{step['adoption']}")

    def _step(self, client, run, step):
        self.meanwhile()
        return gate.wait(client, run["run"], step["name"])

    def keep_secret(self, name, content, folder=None):
        path = (folder or self.shared.secrets) / self.name / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def endings(self):
        """How each of its attempts ended, oldest first."""
        query = "SELECT ending FROM attempts a JOIN teams t ON t.id = team_id WHERE name = %s ORDER BY a.id"
        return [ending for (ending,) in self.shared.sql(query, self.name)]


def remote(url):
    return {"source": {"type": "remote", "url": url, "ref": None}}


def control(shared, verb, **scope):
    return shared.admin.post(f"/admin/queues/{verb}", scope)


def paused(team, run):
    return "is paused" in (team.status(run)["waiting"] or "")


def audited(shared):
    """The log, newest first."""
    return shared.admin.get("/admin/audit")["entries"]


@dataclass
class Answer:
    status: int
    text: str

    @property
    def json(self):
        return json.loads(self.text)


def ask(url, method, path, token=None, body=None, **headers):
    """One request, as a script with no client library makes it."""
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    if isinstance(body, dict):
        body, headers["Content-Type"] = json.dumps(body), "application/json"
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return Answer(response.status, response.read().decode())
