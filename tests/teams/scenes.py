"""Teams, and what their people do through the API."""

import http.client
import json
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

from rsi_cli.adoption import gate
from tests.support.submitter import Submitter
from tests.support.users import eventually

SLOTS = 3
METRICS_TOKEN = "only-for-reading-the-metrics"
# Real pi, on the scripted model.
PAID = {"solverModel": "local/model", "editorModel": "local/model"}


class Team:
    def __init__(self, shared, **policy):
        self.shared, self.name = shared, shared.team(**policy)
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
        return eventually(lambda: condition(status := self.status(run)) and status, 200, pause=0.3)

    def ended(self, run):
        return self.until(run, lambda status: status["state"] == "done" and not status["reserved_usd"])

    def review(self, run, *who, **what):
        """The gate's step, once it has worked out what would be written."""
        client = self.client(*who)
        here = {} if run["repo"] else {"checkout": "laptop:/shop", "current": self.person().source["surface"]}
        return gate.wait(client, run["run"], client.post(f"/runs/{run['run']}/reviews", here | what)["name"])

    def approve(self, run, review, *who):
        client, approval = self.client(*who), {"review": review["name"], "files": review["review"]["files"]}
        step = gate.wait(client, run["run"], client.post(f"/runs/{run['run']}/approvals", approval)["name"])
        if not run["repo"]:
            client.post(f"/adoptions/{step['adoption']}/events", {"event": "delivered"})
        return client.get(f"/adoptions/{step['adoption']}")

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
