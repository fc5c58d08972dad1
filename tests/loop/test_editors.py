"""What editors can read of the project, and what happens when they name something that it lacks."""

from rsi_cli.demo import TASK
from rsi_cli.demo.messages import Reply
from rsi_cli.demo.script import respond
from tests.support import editors
from tests.support.scripts import mission, requests
from tests.support.users import statuses


def copies(user):
    return set(user.cluster.home.glob("**/cache/project-*"))


def test_an_editor_reads_a_monorepos_project_but_no_suite_check_or_secret(user, model):
    user.write("sibling/notes", "MARK-sibling")
    user.cwd = user.project / "app"
    user.write(".pi/settings.json", '{"rsi": {"include": [".env"]}}')
    (user.cwd / "to-sibling").symlink_to("../sibling/notes")
    elsewhere = editors.write_suite(user, "../../kept-outside.toml", "three.py")
    editors.plant(user)
    user.run("suite", "check", "--repeats", 1, "--suite", elsewhere)
    editors.look_around(user, model, "project/to-sibling")
    before = copies(user)

    user.json("start", TASK, code=1)

    editors.assert_saw_only_the_project(model)
    assert len(copies(user) - before) == 1


def test_an_editor_of_omp_reads_a_repository_from_a_url_but_no_suite_check_or_secret(omp_user, model):
    editors.plant(omp_user, ".omp")
    editors.look_around(omp_user, model)

    omp_user.json("start", "--repo", omp_user.project, TASK, code=1)

    editors.assert_saw_only_the_project(model)


def test_a_made_up_name_draws_the_retry_and_one_that_stays_is_held_for_a_person(user, model):
    user.settings(setup="mkdir -p env/bin && touch env/bin/tox made-by-setup.md")
    honest = "Before you finish, run `python3 scripts/build_prices.py`. Run `tox` on `made-by-setup.md`."
    made_up = f"{honest} Read `docs/PRICES.md`."
    # The DOM editor's second reply is of no use, and the composer keeps the name.
    replies = {"propose INV": [made_up, honest], "propose DOM": [made_up, None], "compose": [made_up] * 2}

    def script(request):
        if mission(request) not in replies:
            return respond(request)
        rule = replies[mission(request)].pop(0)
        return Reply(f'<edits><append path="AGENTS.md">\n- {rule}\n</append></edits>' if rule else "Sorry.")

    model.script = script
    before = user.tree()

    run = user.json("start", "--yes", TASK)

    retry = requests(model, "propose INV")[1].prompt
    assert (
        "names the path `docs/PRICES.md`, which does not exist in the project. These exist: `PRICES.md`"
        in retry
    )
    assert retry.count("AGENTS.md names the") == 1
    doubts = {
        label: f"{label} names what was not found in the project: the path `docs/PRICES.md`"
        for label in ("dom0", "final0")
    }
    assert sorted(note for note in run["notes"] if "not found" in note) == [*doubts.values()]
    assert (run["outcome"], run["fallbacks"], statuses(run)["final0"]) == ("pending", 0, "passed")
    assert run["hold"] == doubts["final0"]
    assert user.tree() == before
    assert user.run("adopt").out.count("was not found in the project") == 1
