"""Suites for the example project."""

from rsi_core.trials import suite
from rsi_core.trials.suite import Task

PATH = ".pi/rsi-suite.toml"
# The fake agent changes nothing, so this passes just if the fake editor's rule is in the harness.
HAS_FAKE_RULE = "grep -q 'Fake rule' AGENTS.md"


def write_suite(user, check, prompts=("SUITE-ONE weigh parcels", "SUITE-TWO ship boxes"), **more):
    tasks = [Task(id=f"t{n}", prompt=prompt, check=check, **more) for n, prompt in enumerate(prompts)]
    return user.write(PATH, suite.render(tasks))


def add_rule(user, rule):
    user.write("AGENTS.md", (user.cwd / "AGENTS.md").read_text() + f"- {rule}\n")


NEEDED, BAN = "Mark your work with a file named finished.", "Never use floats for prices."
PADDING = ("Write the code with care.", "Prefer clear names for things.")
PADDED = f"# parcels\n\n- {NEEDED}\n- {PADDING[0]}\n- {BAN}\n- {PADDING[1]}\n"
# The smallest pruning of it.
SMALL = ("--max-rollouts", 28, "--margin", 50, "--seed", 1)
