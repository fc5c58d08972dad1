"""One change goes to many repositories on a real Gitea while workers are killed, and is merged, closed and reverted."""

import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice

from tests.bulk.fleet import bulk, listed
from tests.faults.pull_requests.killing import Killer
from tests.support.teams import Team
from tests.support.users import eventually, next_looks

RULE = "- Run `make check` before you finish."
EDITS = f'<notes>The README names no check.</notes><edits><append path="AGENTS.md">{RULE}</append></edits>'
RULES = "# Rules\n\n- Keep prices in cents.\n"
# A repository's host, the file that must get the rule, and its files.
LAYOUTS = [
    ("pi", "AGENTS.md", {"AGENTS.md": RULES, ".pi/settings.json": "{}\n"}),
    ("codex", "AGENTS.md", {"AGENTS.md": RULES.replace("\n", "\r\n"), ".codex/config.toml": ""}),
    ("pi", "CLAUDE.md", {"CLAUDE.md": RULES, ".rsi/settings.json": '{"host": "pi"}\n'}),
    ("claude", "CLAUDE.md", {"CLAUDE.md": RULES, ".claude/settings.json": "{}\n"}),
    ("omp", "AGENTS.md", {"AGENTS.md": RULES, ".rsi/settings.json": '{"host": "omp"}\n'}),
    ("claude", "CLAUDE.md", {"README.md": "No rules yet.\n", ".rsi/settings.json": '{"host": "claude"}\n'}),
    (
        "codex",
        "AGENTS.md",
        {"AGENTS.md": RULES.strip(), "web/AGENTS.md": "- Use tabs.\n", ".codex/config.toml": ""},
    ),
]
# What the reviewers do with a pull request.
FATES = ["squash", "closed", "open", "merge", "rebase"]


def run(shared, gitea, user, path, count, *, hurry=False, say=lambda _line: None):
    """Returns figures, or fails an assertion. `hurry` cuts short the pauses between the cluster's looks."""
    team, layouts, fates = Team(shared), *(list(islice(cycle(each), count)) for each in (LAYOUTS, FATES))
    user.env["RSI_TOKEN"] = team.token()
    repositories = _each(lambda layout: gitea.repository(layout[2]), layouts)
    (edits := user.folder / "edits.txt").write_text(EDITS)
    apply = (
        "apply",
        "--edits",
        edits,
        "--yes",
        "--pr",
        "--trust",
        listed(user, *(r.url for r in repositories)),
    )
    merged = [
        (each, fate) for each, fate in zip(repositories, fates, strict=True) if fate not in ("closed", "open")
    ]
    seconds = {}

    def until(stage, **wanted):
        """Reading a batch makes the cluster look at nothing."""
        began = time.monotonic()

        def is_reached():
            if hurry:
                next_looks(shared)
            found = team.client().get("/batches/1")
            return all(found[field] == +Counter(counts) for field, counts in wanted.items())

        eventually(is_reached, 900, pause=1)
        seconds[stage] = round(time.monotonic() - began)
        say(f"{stage}: {json.dumps(wanted)}")
        return bulk(user, "report", "b1")["repositories"]

    with Killer(shared, gitea, path, count, say) as killer:
        gitea.admit(team, killer.url)
        applied = bulk(user, *apply)
        assert (applied["counts"], applied["refused"]) == ({"adopted": count}, []), applied
        rows = until("opened", pull_requests={"open": count})
        killer.stop()

        for repository, (host, file, _), row in zip(repositories, layouts, rows, strict=True):
            (pull,) = repository.pulls()
            assert (row["host"], row["adoption"]["files"]) == (host, [file]), row
            assert (pull["html_url"], pull["head"]["ref"]) == (
                row["adoption"]["pr"]["url"],
                row["adoption"]["branch"],
            )
            assert f"{host} starts on the resulting harness" in pull["body"]
            assert [
                each["name"] for each in repository.api("GET", "/branches") if each["name"] != "main"
            ] == [pull["head"]["ref"]]
        say(f"Gitea has exactly {count} pull requests.")

        _each(lambda pair: pair[0].merge(1, pair[1], delete_branch=pair[1] == "squash"), merged)
        for repository, fate in zip(repositories, fates, strict=True):
            if fate == "closed":
                repository.set_state(1, "closed")
        closed, waiting = fates.count("closed"), fates.count("open")
        rows = until("followed", pull_requests={"open": waiting, "merged": len(merged), "closed": closed})
        assert [row["adoption"]["state"] == "live" for row in rows] == [
            fate not in ("closed", "open") for fate in fates
        ]

        again = bulk(user, *apply)
        assert (again["skipped"], again["adoptions"]) == (count, []), again

        assert bulk(user, "revert", "b1")["counts"] == +Counter(
            reverting=len(merged), reverted=waiting, closed=closed
        )
        ended = {"merged": len(merged), "closed": closed + waiting}
        until("reverting", pull_requests=ended, revert_pull_requests={"open": len(merged)})
        _each(lambda pair: pair[0].merge(2, pair[1]), merged)
        counts = {"reverted": count - closed, "closed": closed}
        until("reverted", counts=counts, revert_pull_requests={"merged": len(merged)})

    for repository, (_, file, files) in zip(repositories, layouts, strict=True):
        there = {each["name"] for each in repository.api("GET", "/contents")}
        assert (repository.read(file) if file in there else None) == files.get(file)
    assert sum(len(each.pulls()) for each in repositories) == count + len(merged)
    ledger = user.json("ledger", "--all", "--limit", 1000)["adoptions"]
    shown = Counter(each["pr"]["state"] for each in ledger if each["pr"])
    assert shown == +Counter(merged=2 * len(merged), closed=closed + waiting)
    assert sum(bool(each["reverted_by"]) for each in ledger) == count - closed
    lost = "SELECT kind, count(*) FROM attempts a JOIN steps s ON s.id = step_id JOIN teams t ON t.id = a.team_id"
    return {
        "hosts": Counter(host for host, *_ in layouts),
        "kills": killer.kills,
        "lost attempts": dict(
            shared.sql(f"{lost} WHERE ending = 'lost' AND t.name = %s GROUP BY kind", team.name)
        ),
        "pull requests in the ledger": shown,
        "seconds waited": seconds,
    }


def _each(function, items):
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(function, items))
