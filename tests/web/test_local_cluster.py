"""The dashboard on the local cluster."""

from urllib.parse import urlsplit

from tests.web.scenes import Reader


def test_on_the_local_cluster_a_run_keeps_its_shell_or_else_gets_that_of_rsi_web(user, cluster):
    remote = user.folder / "remote.git"
    user.settings(verifier=None), user.commit(), user.git("clone", "--bare", user.project, remote)
    run = user.json("start", "--fake", "--repo", remote, "tidy up")
    reader = Reader(user.json("web")["url"])

    def shell():
        return cluster.sql("SELECT handoff FROM runs WHERE number = %s", int(run["run"]))[0][0]

    own = shell()
    pushed = reader.approve(reader.get(f"runs/{run['run']}/review"))
    assert f"pushed to the branch rsi/{run['run']}" in pushed.text
    assert "Fake rule" in user.git("show", f"rsi/{run['run']}:AGENTS.md", cwd=remote)
    assert shell() == own

    adoption = user.until(run, lambda status: (status["reflector"] or "").startswith("wrote"))["adoption"]
    # As an idle cluster does when it exits.
    (cluster.home / "handoff" / own).unlink()
    assert "Reverted by" in reader.approve(reader.get(f"runs/{run['run']}/review?revert={adoption}")).text
    assert "Fake rule" not in user.git("show", f"rsi/{run['run']}:AGENTS.md", cwd=remote)
    assert shell() not in (own, None)

    # No other server on this machine can learn the path, and so none is sent the cookie.
    (cookie,) = reader.cookies
    assert f"{cookie.path}/" == urlsplit(reader.home).path != "/web/"
    assert cookie.path not in (door := reader.get("/")).source + door.url
    assert "rsi web" in door.text
