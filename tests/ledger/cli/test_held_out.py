"""No text of a held-out task reaches a search's editors. The editors are real pi, and the solver is the fake agent."""

from rsi_cli.demo.messages import Reply
from rsi_core.planting.patch import Planted
from rsi_core.trials import suite
from rsi_core.trials.suite import Task
from tests.ledger.seeding import LOAD_CHECKS
from tests.support.scripts import mission

RULE = "Count the boxes first."
EDIT = f'<edits><append path="AGENTS.md">\n{RULE}\n</append></edits><notes>It did not count.</notes>'
LESSON = "<lesson><cue>boxes</cue><text>Count.</text><evidence>A trial.</evidence><confidence>0.5</confidence></lesson>"
EARN = """
INSERT INTO lessons (team_id, run_id, domain, fake, cue, text, evidence, confidence, standing, basis, uid)
SELECT team_id, id, domain, false, 'weighing a parcel', %s, '', 0.9, 'earned', '', gen_random_uuid()
FROM runs WHERE number = %s
"""


def task(user, mark, word, side):
    """Each of its texts has the mark. Its check prints all marked lines of the workspace, as an agent might."""
    name, hidden = f"{mark}-id-{word}", f"checks/{word}.sh"
    user.write(hidden, f'echo "{mark}-result of {word}" # {mark}-hidden-check\ngrep -q "{RULE}" AGENTS.md\n')
    return Task(
        id=name,
        prompt=f"{mark}-prompt: weighing the {word} parcel",
        check=f"grep -rhE '(SEEN|HELD)-' . --exclude-dir=.git; sh {hidden} # {mark}-check",
        check_files=[f"/{hidden}"],
        fault=Planted(file="sizes.txt", line=1, old="small\n", new=f"{mark}-patch of {word}\n"),
        group=word,
        split=side,
    )


def mined(user, mark, function, **more):
    """Its commit changes one function and adds a test, and today's code still has both."""
    before = user.git("rev-parse", "HEAD").strip()
    code = (user.project / "scales.py").read_text()
    user.write("scales.py", code.replace(f"return '{function}'", f"return '{mark}-fix of the {function}'"))
    user.write(f"checks/{function}.txt", f"{mark}-mined-test of the {function}\n")
    user.commit()
    return Task(
        id=function,
        prompt=f"{mark}-prompt: mend the {function}",
        check=f'grep -q "{RULE}" AGENTS.md',
        ref=before,
        check_ref=user.git("rev-parse", "HEAD").strip(),
        check_files=[f"/checks/{function}.txt"],
        **more,
    )


def test_no_held_out_text_reaches_any_mission_or_any_editors_folder(user, worker, ledger, model):
    training = [task(user, "SEEN", word, "training") for word in ("red", "green")]
    held_out = [task(user, "HELD", word, "held-out") for word in ("blue", "grey")]
    user.write("sizes.txt", "small\n")
    user.write("scales.py", "def tare():\n    return 'tare'\n\n\ndef gross():\n    return 'gross'\n")
    user.commit()
    # A held-out fault is in the function that this commit changed, so the commit is held out too.
    held_out[0] = held_out[0].model_copy(update={"group": "scales.py:tare"})
    held_out.append(mined(user, "HELD", "tare"))
    training.append(mined(user, "SEEN", "gross", split="training"))
    user.write("eval/tasks.toml", suite.render([*training, *held_out]))
    user.write(".rsi/suite.toml", suite.render(held_out))
    user.write("CHANGES.txt", f"{held_out[0].prompt}\n")
    user.commit()
    # The project has results of the held-out tasks, and the library a lesson from one of them.
    assert user.run("suite", "run", "--fake").code == 0
    for prompt, text in ((held_out[1].prompt, "HELD-lesson"), (training[0].prompt, "SEEN-lesson")):
        ledger.sql(EARN, text, int(user.json("probe", prompt, "--fake")["run"]))
    given = {}

    def editor(request):
        folders = list(ledger.worker_dir.glob("*/attempt/*editor/work"))
        files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
        texts = [request.raw.decode(), *(f"{path}\n{path.read_text()}" for path in files)]
        given.setdefault(mission(request), []).append((len(files), "\n".join(texts)))
        edit = EDIT if len(given["evolve"]) > 1 else EDIT.replace(RULE, "Run `tallyboxes --all` first.")
        return Reply(edit if mission(request) == "evolve" else LESSON)

    model.script, worker.faked, worker.given = editor, {"train", "rollout"}, LOAD_CHECKS

    # The seed decides which tasks the first editor is shown.
    limits = ("--max-rollouts", 32, "--max-usd", 500, "--seed", 1)
    run = user.json("evolve", "--suite", "eval/tasks.toml", *limits, "--yes")

    assert (run["outcome"], run["verdict"], run["held_out"]) == (
        "adopted",
        "better",
        [t.id for t in held_out],
    )
    assert given.keys() == {"evolve", "reflect"}
    for files, text in (each for calls in given.values() for each in calls):
        assert files
        assert [line for line in text.replace("\\n", "\n").splitlines() if "HELD-" in line] == []
    # The same texts of training tasks do arrive, so the test would see a leak.
    (_, first), *_ = given["evolve"]
    kinds = ("prompt", "check", "hidden-check", "patch", "result", "lesson", "fix", "mined-test")
    assert [kind for kind in kinds if f"SEEN-{kind}" not in first] == []
    assert "program `tallyboxes`" in user.show(run, "edit1.retry-mission")
