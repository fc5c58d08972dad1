"""An adoption's push from a shared worker, to a host that treats addresses as GitLab does."""

import pytest

from rsi_core.errors import SettingsError
from tests.ledger.seeding import Seeder
from tests.support.teams import Team, remote
from tests.support.users import User
from tests.teams.git_hosts import PUSH, GitHandler, HttpHost

LINK = "https://lab.example/shop/-/merge_requests/new?merge_request%5Bsource_branch%5D=rsi%2F1"


class Redirecting(GitHandler):
    def serve(self, token):
        if ".git/" not in self.path:
            return self.answer(301, headers=[("Location", self.path.replace("/info/", ".git/info/"))])
        return super().serve(token)


def test_an_address_without_its_suffix_takes_a_push_and_the_remotes_link_is_kept(ledger, model, tmp_path):
    team = Team(ledger, Seeder(ledger).work)
    with User(ledger, model, tmp_path) as user, HttpHost(tmp_path) as host:
        user.settings(verifier=None)
        user.commit()
        user.git("clone", "--bare", user.project, bare := tmp_path / "shop.git")
        (hook := bare / "hooks/post-receive").parent.mkdir(exist_ok=True)
        hook.write_text(f"#!/bin/sh\necho 'To create a merge request for rsi/1, visit:'\necho '  {LINK}'\n")
        hook.chmod(0o755)
        host.RequestHandlerClass = Redirecting
        team.set(git_hosts=[host.url], trusted_repos=[f"{host.url}/shop"])
        team.keep_secret(f"git/{host.host}", PUSH)
        team.keep_secret("commit/author", "Harness bot")

        run = team.ended(team.submit("loop", **remote(f"{host.url}/shop")))
        with pytest.raises(SettingsError, match="commit/author"):
            team.approve(run, team.review(run))
        team.keep_secret("commit/author", "Harness bot <bot@example.com>")
        adoption = team.approve(run, team.review(run))

        assert (adoption["state"], adoption["pull_request"]) == ("delivered", LINK)
        assert user.git("show", "-s", "--format=%an", adoption["branch"], cwd=bare).strip() == "Harness bot"
