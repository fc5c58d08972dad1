"""A probe's host loads what the user's own loads in the project, even where git ignores it.

tests/hosts/test_omp.py shows the same for omp.
"""

from rsi_cli.demo.messages import Reply
from tests.hosts.programs import printing
from tests.loading.scenes import declare, put, skill
from tests.support.scripts import requests, results, running_commands
from tests.trials.scenes import add_rule, write_suite

KIT = ".pi/npm/node_modules/@acme/kit"
EXTENSION = """import word from "helper";
export default (pi) => pi.on("before_agent_start", (event) => ({ systemPrompt: `${event.systemPrompt} ${word}` }));
"""
# As `pi install --local` leaves them.
INSTALLED = {
    ".pi/npm/.gitignore": "*\n!.gitignore\n",
    f"{KIT}/package.json": {"name": "@acme/kit", "version": "1.0.0"},
    f"{KIT}/skills/npm/SKILL.md": skill("npm", "MARK-npm"),
    f"{KIT}/extensions/word.js": EXTENSION,
    ".pi/npm/node_modules/helper/index.js": 'module.exports = "MARK-extension";',
    ".pi/git/.gitignore": "*\n!.gitignore\n",
    ".pi/git/git.example/acme/kit/skills/git/SKILL.md": skill("git", "MARK-git"),
}
PACKAGES = ["npm:@acme/kit@1.0.0", "git:git.example/acme/kit"]


def marks(request):
    names = ("npm", "extension", "git", "named", "elsewhere")
    return [name for name in names if f"MARK-{name}" in request.system]


def test_the_packages_of_pis_settings_reach_a_probe_and_a_note_names_what_does_not(user, model):
    ignored = {
        ".claude/skills/named/SKILL.md": skill("named", "MARK-named"),
        "private/elsewhere/SKILL.md": skill("elsewhere", "MARK-elsewhere"),
    }
    put(user.cwd, {**INSTALLED, **ignored, ".gitignore": ".claude\nprivate\n"})
    declare(user, packages=[*PACKAGES, "npm:absent"], skills=["../.claude/skills", "../private"])
    user.commit()
    model.script = lambda _request: Reply("Done.")
    assert printing(user, "Hello.", PI_OFFLINE="1").code == 0
    assert marks(requests(model)[-1]) == ["npm", "extension", "git", "named", "elsewhere"]

    run = user.json("probe", "--k", 1, "Say hello.")

    assert marks(requests(model)[-1]) == ["npm", "extension", "git", "named"]
    assert "Changed files: none" in user.show(run, "ref0")
    notes = " ".join(run["notes"])
    assert "not installed in the project: npm:absent." in notes
    assert "git ignores files that pi loads: private/elsewhere/SKILL.md." in notes


def test_both_sides_of_a_trial_on_an_old_commit_get_the_packages_but_no_later_source_or_check(user, model):
    old, check = user.git("rev-parse", "HEAD"), ".claude/skills/named/scripts/check.sh"
    later = {
        ".claude/skills/named/SKILL.md": skill("named", "MARK-named"),
        check: "true",
        "docs/fix.md": "The fix.",
    }
    put(user.cwd, INSTALLED | later)
    declare(user, packages=PACKAGES, skills=["../.claude/skills", "../docs"])
    write_suite(user, f"sh {check}", ref=old, check_files=[check])
    user.commit()
    add_rule(user, "Be brief.")
    model.script = running_commands("find docs .claude -type f 2>/dev/null; true")

    user.json("trial", "--against", "HEAD", "--max-rollouts", 2)

    firsts = [request for request in requests(model) if not request.turns]
    assert list(map(marks, firsts)) == [["npm", "extension", "git", "named"]] * 2
    assert results(model)[0].split() == [".claude/skills/named/SKILL.md"]
