"""A project's harness, and starting a run from its page, in Chromium."""

import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from rsi_core.harness.folder import read_surface
from rsi_core.trials import suite
from rsi_core.trials.suite import Task
from rsi_hosts import layout_of
from tests.adoption.scenes import FAKE_SKILL
from tests.ledger.cli.test_prune import screens
from tests.ledger.seeding import LOAD_CHECKS, LOOPS, Seeder, rollouts_pass_if
from tests.support.plans import PINNED, probed
from tests.support.teams import Team, remote
from tests.support.users import User
from tests.teams.git_hosts import HttpHost
from tests.trials.scenes import BAN, NEEDED, PADDED, PADDING, PATH
from tests.web.scenes import Reader, link, pending
from tests.web.test_browser import upload

PROJECT = "example.test/shop"
TWICE = "Weigh every parcel on the large scale in the hall before you print its label, and note <b>the weight</b>."
STALE = "Read `scripts/old.py` first."


@pytest.fixture
def worker(ledger):
    seeder = Seeder(ledger)
    seeder.profile.hosts.append("claude")
    seeder.report()
    return seeder


@pytest.fixture
def team(ledger, worker):
    """The worker takes steps only when a test says so, or waits for a run."""
    return Team(ledger, worker.work)


@pytest.fixture
def shop(ledger, team, model, tmp_path):
    """Someone with a checkout, whose remote is at `shop.url`."""
    with User(ledger, model, tmp_path) as someone, HttpHost(tmp_path) as host:
        someone.git("clone", "--bare", someone.project, tmp_path / "shop.git")
        host.public, someone.url = {"shop.git"}, f"{host.url}/shop.git"
        team.set(git_hosts=[host.url])
        yield someone


def push(shop, rules, branch="HEAD"):
    shop.write("AGENTS.md", rules)
    shop.commit()
    shop.git("push", shop.folder / "shop.git", branch)


def open_page(page, path):
    page.goto(f"{page.url.partition('/web/')[0]}/web/project/{path}?{urlencode({'key': PROJECT})}")


def test_a_harness_shows_each_fact_beside_the_text_that_it_is_about(ledger, team, worker, shop, tab):
    def surface(host="pi"):
        return upload(
            team.client(), read_surface(shop.project, "", layout_of(host)).model_dump_json().encode()
        )

    def run(kind, model="a/old", fake=None, host="pi", **fields):
        pinned = PINNED.model_copy(update={"solver": model, "host": host})
        worker.given["snapshot"] = lambda *_: (pinned, {})
        source = team.person().source | {
            "surface": surface(host),
            "location": "laptop:/shop",
        }
        source |= {} if kind == "probe" else {"snapshot": None}
        return team.ended(team.submit(kind, fake, project=PROJECT, source=source, host=host, **fields))

    def score(passing, cents, held_out=6, **fields):
        def rollout(_session, claim):
            task = claim.step.spec.task
            worker.pay(claim, cents + task % 2)
            # The first two tasks are for training.
            return probed(task < 2 + passing), {}

        worker.given["score"] = rollout
        return run("score", suite=team.person().search(30, training=2, held_out=held_out)["suite"], **fields)

    def beside(text):
        return page.locator(".passages li", has_text=text).last.locator(".beside")

    worker.given = LOAD_CHECKS | LOOPS | screens(lambda out: 0 not in out) | rollouts_pass_if(bool)
    shop.write("AGENTS.md", PADDED)
    score(6, 1, fake="valid")
    page = tab(team.client("viewer"), java_script_enabled=False, viewport={"width": 360, "height": 700})
    open_page(page, "harness")
    expect(page.locator("#course")).to_contain_text("Not scored yet")
    expect(page.locator("#lint")).to_contain_text("Lint has not run")
    expect(page.locator("#files")).not_to_contain_text("no findings")
    expect(page.get_by_role("link", name="Start a run")).to_have_count(0)

    score(3, 2)
    pruning = {"max_rollouts": 28, "margin": 0.5, "seed": 1}
    pruned = run("prune", suite=team.person().trial(2, tasks=2)["suite"], pruning=pruning)
    team.approve(pruned, team.review(pruned, current=surface()))
    page.reload()
    expect(page.locator("#origin")).to_contain_text("It includes adoption 1")
    expect(page.locator("#text")).not_to_contain_text(PADDING[0])
    expect(beside(NEEDED)).to_contain_text("Fewer rollouts passed without it: run 3,")

    expect(beside(BAN)).to_contain_text("run 3")

    # The needed rule moves to another line, and the ban is reworded.
    rules = f"# parcels\n\n- {STALE}\n- {NEEDED}\n- {BAN} Ever.\n- {TWICE}\n- {TWICE}\n"
    shop.write("scripts/new.py", "")
    push(shop, rules)
    shop.write("CLAUDE.md", "@AGENTS.md\n")
    run("probe", host="claude")
    score(5, 1), score(4, 1, model="a/new", held_out=5)
    page.reload()
    expect(beside(NEEDED)).to_contain_text(") points")
    expect(beside(BAN)).not_to_contain_text("run 3")
    expect(beside(TWICE)).to_contain_text("so it is loaded twice. (pi) Line 7, from this text")
    expect(page.locator("#files tr", has_text="AGENTS.md")).to_contain_text("pi, claude; perhaps omp, codex")
    page.get_by_text("Every score and change").press("Enter")
    expect(page.locator("#scores tbody tr")).to_contain_text(
        [
            "80% (35% to 99%)",
            "other suite",
            "From a/old on pi to a/new on pi",
            "83% (42% to 99%)",
            "Adoption 1",
            "50% (17% to 83%)$0.0250 ($0.0205 to $0.0295)a/old on pi, 6 tasks, without 2 for training",
        ]
    )
    assert [page.locator(f"#passes {shape}").count() for shape in ("circle", ".range", ".link")] == [3, 3, 1]
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    # A score of another branch is no step of the project's harness.
    source = json.dumps({"type": "remote", "url": shop.url, "ref": "draft"})
    ledger.sql("UPDATE runs SET submitted = jsonb_set(submitted, '{source}', %s) WHERE number = 5", source)
    page.reload()
    expect(page.locator("#scores")).to_contain_text("From the default branch or a checkout to draft")
    expect(page.locator("#passes .link")).to_have_count(0)

    team.ended(team.submit("lint", None, project=PROJECT, **remote(shop.url)))
    page.reload()
    expect(beside(STALE)).to_contain_text("scripts/old.py does not exist")
    expect(beside(STALE)).to_contain_text("Line 3, run 7,")
    expect(page.locator("#unplaced")).to_have_count(0)

    shop.write("AGENTS.md", f"# parcels\n\n- {NEEDED}\n")
    run("probe")
    page.reload()
    expect(beside(NEEDED)).not_to_contain_text("does not exist")
    expect(page.locator("#unplaced")).to_contain_text("AGENTS.md:3")
    expect(page.locator("#files tr", has_text="AGENTS.md")).to_contain_text("not linted as it is now")
    page.get_by_role("link", name="claude").press("Enter")
    expect(page.locator("#origin")).to_contain_text("As claude loads it, from run 4,")


def test_a_member_sees_the_estimate_and_starts_one_run_of_each_kind(
    ledger, team, worker, shop, tab, agent_path, monkeypatch
):
    def estimate():
        page.get_by_role("button", name="Show the estimate").press("Enter")
        expect(page.locator("#estimating")).to_be_visible()
        worker.work()

    def runs(kind):
        return [
            team.status({"run": n}) for (n,) in ledger.sql("SELECT number FROM runs WHERE kind = %s", kind)
        ]

    # A worker fetches a remote only for a host that it has installed.
    monkeypatch.setenv("PATH", agent_path)
    worker.shell = {name: value for name, value in shop.env.items() if not name.startswith("RSI_")}
    worker.shell["PATH"], worker.given = agent_path, rollouts_pass_if(lambda rules: NEEDED in rules)
    tasks = [Task(id=f"t{n}", prompt=f"Weigh parcel {n}.", check="true") for n in range(2)]
    shop.write(PATH, suite.render(tasks))
    push(shop, "# Rules\n")
    push(shop, f"# Rules\n\n- {NEEDED}\n", "HEAD:refs/heads/marking")
    team.ended(
        team.submit("lint", None, project=PROJECT, source=remote(shop.url)["source"] | {"trusted": True})
    )
    page = tab(team.client("member"), refusals=True)
    open_page(page, "start")

    # An earlier run's trust is not passed on, and this worker has no sandbox.
    page.get_by_role("link", name="Trial").press("Enter")
    expect(page.get_by_label("Other branch")).to_be_visible()
    page.get_by_role("button", name="Show the estimate").press("Enter")
    expect(page.locator("#request #refusal")).to_contain_text("Name one thing to try")
    page.get_by_label("Other branch").fill("marking")
    page.get_by_label("Most rollouts").fill("20")
    estimate()
    expect(page.locator("#problem")).to_contain_text("is a stranger's")
    expect(page.locator("#problem")).to_contain_text('with "Trust this repository" ticked')
    page.get_by_role("link", name="Change the request").press("Enter")
    page.get_by_label("Trust this repository").press("Space")
    estimate()
    expect(page.locator("#forecast")).to_contain_text("up to about $")
    expect(page.locator("#short")).to_contain_text("cannot cover the forecast")
    page.get_by_label("Cap in dollars").fill("0")
    page.keyboard.press("Enter")
    expect(page.locator("#start #refusal")).to_have_text("The cap in dollars must be more than 0.")
    assert runs("trial") == []
    page.get_by_label("Cap in dollars").fill("75")
    page.get_by_role("button", name="Start the trial").dblclick()
    expect(page.get_by_role("heading", level=1)).to_contain_text("try the harness of marking")
    page.close()
    worker.work()
    (trial,) = runs("trial")
    assert (trial["trial"]["verdict"], trial["user"]) == ("better", "member")
    assert trial["caps"]["maxUsd"] == {"value": 75, "source": "the dashboard"}

    def twice(*sent, **typed):
        """Where a form leads if it is sent twice at the same moment."""
        with ThreadPoolExecutor(2) as pool:
            (address,) = set(pool.map(lambda _: reader.submit(*sent, **typed).url, range(2)))
        return address

    # The team's rights count as they are when the run starts.
    reader = Reader(link(team.client("member")))
    worker.given |= LOOPS
    offered = {"candidate": f"{pending(team, project=PROJECT)['run']}:final0", "rollouts": 2}
    for kind, typed in [("evolve", {"rollouts": 40}), ("probe", {"task": "tidy up"}), ("trial", offered)]:
        form = reader.get(f"project/start?key={PROJECT}&kind={kind}")
        # Trust goes to the address that the form showed, although a later run has given the project another.
        if kind == "trial":
            team.submit("lint", None, project=PROJECT, **remote(f"{shop.url}-fork"))
        address = twice(form, 'id="request"', trusted="on", **typed)
        worker.work()
        form, caps = reader.get(address), {"max_usd": 9, "max_minutes": 90}
        hosts = team.view()["git_hosts"]
        team.set(git_hosts=[])
        assert "may not use the git host" in reader.submit(form, 'id="start"', **caps).text
        team.set(git_hosts=hosts)
        started = twice(form, 'id="start"', **caps)
        (run,) = [each for each in runs(kind) if each["state"] != "done"]
        assert (started.endswith(f"/runs/{run['run']}"), run["repo"]) == (True, shop.url)
        assert f"started as run {run['run']}" in reader.get(address).text
        if kind != "trial":
            team.client().post(f"/runs/{run['run']}/stop")
    assert [file["path"] for file in team.ended(run)["trial"]["changes"]] == [FAKE_SKILL, "AGENTS.md"]
