"""The client for Gitea, against a real one."""

import subprocess
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from rsi_core.errors import Forbidden, NotFound
from rsi_core.repositories import links
from rsi_worker import forges
from rsi_worker.forges.gitea import Gitea
from rsi_worker.forges.protocol import Proposal
from tests.support.gitea import OWNER
from tests.support.users import GIT_IDENTITY


def test_a_pull_request_is_opened_once_followed_and_closed(machine, gitea):
    shop = gitea.repository({"AGENTS.md": "A rule.\n"})
    address = shop.url.replace("://", f"://{OWNER}:{gitea.token}@")
    script = f"git clone {address} clone; cd clone; git switch -c rsi/1; echo More. >> AGENTS.md"
    script += "; git commit -am More; git push origin HEAD"
    pushed = subprocess.check_output(
        ["sh", "-ec", script],
        cwd=machine.folder,
        env=machine.variables | GIT_IDENTITY,
        stderr=subprocess.STDOUT,
    )
    assert links.printed(pushed.decode()) == f"{gitea.url}/{OWNER}/{shop.name}/pulls/new/rsi/1"

    proposal = Proposal("rsi/1", "main", "é" * 300, "x" * 2_000_000, "first", datetime.now(UTC))
    with pytest.raises(Forbidden):
        machine.client("gitea", gitea, f"{OWNER}/{shop.name}").open(proposal)
    machine.token = gitea.token
    with pytest.raises(NotFound):
        machine.client("gitea", gitea, f"{OWNER}/missing").open(proposal)

    # The team's credential for git serves too.
    machine.write(f"shop/forge/{gitea.host}", f'kind = "gitea"\nurl = "{gitea.url}"')
    machine.write(f"shop/git/{gitea.host}", f"{OWNER}:{gitea.token}")
    forge = forges.client_for(machine.job, shop.url)
    first = forge.open(proposal)
    assert (first.state, first.url) == ("open", f"{gitea.url}/{OWNER}/{shop.name}/pulls/1")
    assert forge.open(proposal) == first
    assert forge.close(1) == forge.open(proposal) == replace(first, state="closed")

    again = replace(proposal, key="second", body="Short.")
    second = forge.open(again)
    shop.merge(2, "squash", delete_branch=True)
    assert forge.read(2) == forge.close(2) == forge.open(again) == replace(second, state="merged")
    assert forge.open(proposal).number == 1
    assert [pull.number for pull in forge.api.listed(Gitea.shape, {"state": "all", "limit": "1"})] == [2, 1]
    assert forge.find("rsi/1", "first", datetime.now(UTC) + timedelta(days=2)) is None
    assert len(shop.pulls()) == 2
