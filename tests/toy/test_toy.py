"""A host and a kind of run from this folder go through all of rsi. Only `sitecustomize.py` tells rsi about them."""

import json
import sys
from pathlib import Path

import pytest

from rsi_cli.demo.billing import PRICES
from rsi_cli.demo.messages import Reply
from rsi_core.metering.prices import Prices
from rsi_hosts.protocol import Endpoint, Model
from tests.support.scripts import answering, mission
from tests.support.users import Cluster, User, statuses
from tests.toy.toy_host.install import INSTALL
from tests.web.scenes import Reader

RULE = "Touch the file `done` before you finish."
DICTATED = "Count the parcels twice."
EDITS = f"""<edits>
<append path="TOY.md">\n{RULE}\n</append>
<write path=".toy/skills/finish/SKILL.md">\n---\nname: finish\ndescription: "Use at the end."\n---\n\nTidy up.\n</write>
</edits>"""


def learner(request):
    if mission(request):
        return answering(propose=Reply("<edits></edits>"), compose=Reply(EDITS))(request)
    return Reply("$ touch done" if RULE in request.system else "$ ls done")


def move_to_the_toy_host(user):
    user.git("rm", "-r", ".pi", "AGENTS.md")
    user.write("TOY.md", "Be brief.\n")
    user.write(".rsi/settings.json", json.dumps({"host": "toy", "verifier": "test -e done"}))
    user.commit()
    (agent := user.home / "toy").mkdir()
    model = Model("toy", "model", Prices.model_validate(PRICES), context_window=128_000, max_tokens=8192)
    user.env |= INSTALL.configure(agent, model, Endpoint(f"{user.model.url}/v1", user.model.key))
    user.env[INSTALL.variable] = str(Path(__file__).with_name("toy_host") / "agent.py")


def test_the_toys_go_through_submission_status_the_dashboard_and_adoption(tmp_path, agent_path, model):
    (tmp_path / "cluster").mkdir()
    with (
        Cluster(tmp_path / "cluster", agent_path, PYTHONPATH=str(Path(__file__).parent)) as cluster,
        User(cluster, model, tmp_path) as user,
    ):
        move_to_the_toy_host(user)
        model.script = learner

        run = user.json("start", "Finish the work.")

        assert (run["host"], run["outcome"], run["selected"]) == ("toy", "pending", "final0")
        assert statuses(run) == {"ref0": "failed", "inv0": "failed", "dom0": "failed", "final0": "passed"}
        assert 0 < run["usd"] == pytest.approx(model.usd, abs=1e-6)
        assert "toy on " in user.run("status").out
        assert "`ls done`: exit 2" in user.show(run, "ref0")

        reader = Reader(user.json("web")["url"])
        assert "toy on " in reader.get(f"runs/{run['run']}").text
        assert "touch done" in reader.get(f"runs/{run['run']}/evidence/final0.transcript").text

        adopted = user.run("adopt", "--yes")

        assert adopted.code == 0, adopted
        assert "toy starts on the resulting harness" in adopted.out + adopted.err
        assert RULE in (user.project / "TOY.md").read_text()
        assert "Tidy up." in (user.project / ".toy/skills/finish/SKILL.md").read_text()
        report = user.json("report")
        assert (report["host"], report["host_not_asked"], report["skills"]) == ("toy", None, [])

        dictate(user, reader)


def dictate(user, reader):
    submitted = user.finish(user.spawn(DICTATED, program=[sys.executable, "-m", "toy_kind"]))

    assert submitted.code == 0, submitted
    assert "Plan: one dictated rule for toy." in submitted.err
    run = user.json("status")
    assert (run["kind"], run["outcome"], run["candidates"]) == ("dictate", "pending", ["note0"])
    assert [(step["name"], step["detail"]) for step in run["steps"]] == [("jot:note0", "jotted 4 words")]
    assert "dictate" in reader.get("runs").text
    assert "jotted 4 words" in reader.get(f"runs/{run['run']}").text
    assert f"+{DICTATED}" in reader.get(f"runs/{run['run']}/review").text

    adopted = user.run("adopt", "--yes", "--force")

    assert adopted.code == 0, adopted
    assert all(rule in (user.project / "TOY.md").read_text() for rule in (RULE, DICTATED))
    assert user.json("export", user.folder / "history.zip")["adoptions"] == 2
