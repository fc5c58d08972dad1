"""The runs, and the teams that see them through."""

from tests.faults.scenes import adopt
from tests.support.submitter import Submitter
from tests.support.users import eventually

FAKE = ["remote", *["probe"] * 9, "checkout", *["probe"] * 9]
OUTCOMES = {"probe": "probed", "paid": "probed", "remote": "adopted", "checkout": "adopted"}


def plan(dice, count):
    """`count` fake runs. Those spend nothing, so real pi adds one probe for every forty."""
    kinds = [FAKE[index % len(FAKE)] for index in range(count)] + ["paid"] * max(1, count // 40)
    return dice.sample(kinds, len(kinds))


class Team:
    def __init__(self, shared, remotes):
        name = shared.team(git_hosts=[remotes.url])
        remotes.grant(shared.secrets, name, remotes.push_token)
        self._remotes, self._submitter = remotes, Submitter(shared.client(shared.token(name)))

    def carry_out(self, kind, project):
        submitter, fields = self._submitter, {"project": project}
        if kind == "paid":
            fields |= {"fake": None, "settings": {"solverModel": "local/model", "k": 2}}
        elif kind == "remote":
            fields["source"] = self._remotes.create(project)
        run = submitter.submit("probe" if OUTCOMES[kind] == "probed" else "loop", **fields)
        eventually(lambda: submitter.status(run)["state"] == "done", 600, pause=2)
        if kind == "checkout":
            adopt(submitter, run, submitter.source["surface"])
        elif kind == "remote":
            branch = adopt(submitter, run)["branch"]
            assert (pushed := self._remotes.pushed(project)) == {branch: 1}, pushed
