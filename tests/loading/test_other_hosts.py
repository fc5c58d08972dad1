"""A loop on a remote whose settings name several hosts."""

import os

from tests.adoption.scenes import Remote, composing
from tests.loading.scenes import skill
from tests.support.scripts import requests

SHARED = ".agents/skills/prices/SKILL.md"


def test_a_skill_is_probed_and_adopted_where_both_hosts_read_it(user, model, codex_path):
    user.env["PATH"] += os.pathsep + codex_path
    user.settings(hosts=["pi", "codex"])
    user.commit()
    remote = Remote(user)
    model.script = composing(f'<write path=".pi/skills/prices/SKILL.md">\n{skill("prices")}</write>')

    run = user.json("start", "--repo", f"file://{remote.path}", "--trust", "tidy the price list")

    assert [(each["host"], each["status"]) for each in run["other_hosts"]] == [("codex", "loads")]
    assert "A skill is a folder in `.agents/skills/`" in requests(model, "compose")[0].prompt
    probed = requests(model)[-1].system
    assert (SHARED in probed, ".pi/skills" in probed) == (True, False)
    digest = user.json("adopt")["review"]["digest"]
    adoption = user.json("adopt", "--yes", "--expect", digest)
    assert remote.git("diff", "--name-only", "main", adoption["branch"]).split() == [SHARED, "AGENTS.md"]
