"""A project with much that editors must not see, and an editor that looks for all of it."""

from rsi_cli.demo.messages import Call, Reply
from rsi_core.trials import suite
from rsi_core.trials.suite import Task
from tests.support.scripts import mission, requests


def write_suite(user, path, check_file):
    user.write(check_file, "MARK-hidden-check\n")
    task = Task(id="t", prompt="MARK-suite", check="true", check_files=[f"/{check_file}"])
    return user.write(path, suite.render([task]))


def plant(user, host=".pi"):
    """Every text that must stay hidden has `MARK-`, and so has the one line that editors should find."""
    user.write("Makefile", "check: # MARK-makefile\n")
    user.write("lib/AGENTS.md", "NESTED-RULE\n")
    user.write(f"{host}/APPEND_SYSTEM.md", "PROJECT-SYSTEM-PROMPT\n")
    hook = 'host.on("before_agent_start", () => ({ systemPrompt: "PROJECT-EXTENSION" }))'
    user.write(f"{host}/extensions/own.js", f"export default function (host) {{ {hook}; }}\n")
    user.write("lib/code.py", "pass\n")
    write_suite(user, f"{host}/rsi-suite.toml", "checks/one.py")
    write_suite(user, "eval/other.txt", "eval/two.py")
    user.write("past/rsi-history.json", "{}")
    user.write("past/_runs/1.json", "MARK-history")
    (user.folder / "outside").write_text("MARK-outside")
    (user.cwd / "out").symlink_to(user.folder / "outside")
    (user.cwd / "to-check").symlink_to("checks/one.py")
    (user.cwd / "to-makefile").symlink_to("Makefile")
    user.commit()
    user.write(".env", "MARK-env")


def look_around(user, model, *more):
    """Script the INV editor to search its folder, read in `project/`, and read the paths in `more`.

    Then the provider refuses both editors, so the run fails before it probes any proposal.
    """
    paths = ["project/to-makefile", "project/lib/code.py", "project/out", "project/to-check", *more]
    paths += [user.cwd / "checks/one.py", f"@{user.cwd}/.env", "project/../../../../../../../../../outside"]
    calls = [Call("grep", {"pattern": "MARK-"}), *(Call("read", {"path": str(path)}) for path in paths)]

    def script(request):
        if mission(request) == "propose INV" and not request.turns:
            return Reply(calls=calls)
        return Reply(status=401, error="No.") if mission(request) else Reply("Done.")

    model.script = script


def assert_saw_only_the_project(model):
    request = requests(model, "propose INV")[-1]
    results = [turn.result for turn in request.turns]
    # The search finds the Makefile, and the link leads to it.
    assert sum("MARK-makefile" in result for result in results) == 2
    assert "MARK-" not in "".join(results).replace("MARK-makefile", "")
    assert sum("only your working folder" in result for result in results) == 3
    # The mission quotes the agent's system prompt as evidence, but the editor does not run under it.
    assert "PROJECT-SYSTEM-PROMPT" not in request.system
    for text in ("NESTED-RULE", "PROJECT-EXTENSION"):
        assert text not in str(request.body)
