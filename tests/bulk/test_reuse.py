"""Workspaces and `setup` are made once, and no probe sees what another did."""

import pytest

from rsi_cli.demo import TASK
from rsi_cli.demo.messages import Reply
from tests.support.scripts import answering, requests, running_commands
from tests.support.users import Cluster, User, eventually, statuses

pytestmark = pytest.mark.linux
LOOK = (
    "cat built ~/built; ls data | wc -l; git log --oneline | wc -l; git status --short;"
    "find .pi -path '*/prompts*'; tail -n1 AGENTS.md; stat -fc %T ."
)
SPOIL = "rm -r data; mkdir data; echo x > data/0; rm PRICES.md; echo spoilt | tee built ~/built $NODE_COMPILE_CACHE/x"
DELTA = '<edits><append path="AGENTS.md">\nA new rule.\n</append><delete path=".pi/prompts/old.md"/></edits>'


@pytest.mark.parametrize(("files", "overlay"), [(3, False), (1000, True)])
def test_every_probe_starts_from_one_setup_and_its_own_surface(user, model, files, overlay):
    for number in range(files):
        user.write(f"data/{number}", f"{number}\n")
    user.write(".pi/prompts/old.md", "An old prompt.\n")
    user.write(".gitignore", "built\n")
    user.commit()
    user.settings(setup="date +%N | tee built ~/built", verifier="test ! -e PRICES.md -a ! -e data/1")
    solver = running_commands(LOOK, SPOIL)
    editors = answering(propose=Reply(DELTA), compose=Reply("<edits></edits>"))
    model.script = lambda request: (solver if request.prompt.startswith("Task:") else editors)(request)

    run = user.json("start", TASK)

    assert set(statuses(run).values()) == {"passed"}
    seen = [request.turns for request in requests(model) if len(request.turns) == 2]
    ref, inv, dom, final = (turns[0].result.splitlines() for turns in seen)
    stamp = ref[0]
    assert (ref, inv) == (final, dom)
    assert ref[:-2] == [stamp, stamp, str(files), "1", ".pi/prompts", ".pi/prompts/old.md"]
    assert inv[:-1] == [stamp, stamp, str(files), "1", "A new rule."]
    assert ("overlay" in ref[-1]) == overlay
    assert "Read-only file system" in seen[0][1].result
    work = user.show(run, "inv0.work")
    assert work.count("deleted file mode") == files
    assert "AGENTS.md" not in work


def test_the_cache_is_held_to_its_size_and_keeps_what_was_used_last(tmp_path, agent_path, model):
    with (
        Cluster(tmp_path, agent_path, RSI_CACHE_MB="10") as cluster,
        User(cluster, model, tmp_path / "user") as user,
    ):
        for name in ("first", "second", "third"):
            user.settings(setup=f"head -c 4000000 /dev/zero > ~/{name}", verifier=None)
            user.json("probe", "--fake", "tidy up")

        def kept():
            return {path.name for path in (cluster.home / "worker/cache").glob("workspace-*/home/[!.]*")}

        eventually(lambda: "first" not in kept())
        assert kept() == {"second", "third"}
