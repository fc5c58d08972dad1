"""Every command, grouped by job. `rsi --help` is drawn from this alone, so it imports no command."""

from typing import NamedTuple


class Entry(NamedTuple):
    # Under `commands`.
    module: str
    summary: str


GROUPS = {
    "Everyday": {
        "report": Entry("report", "Show where the agent struggles in recorded sessions. Free."),
        "lint": Entry("lint", "Show what the harness costs, and what in it is stale. Free."),
        "evolve": Entry("evolve", "Search for a better harness, and try it on held-out tasks."),
        "adopt": Entry("adopt", "Review a change, and adopt it."),
        "revert": Entry("adopt", "Undo an adoption, and keep the edits that came after it."),
    },
    "Set up": {
        "demo": Entry("setup.demo", "Watch `rsi evolve` on a bundled example. Needs no key."),
        "init": Entry("setup.init", "Write this project's settings."),
        "doctor": Entry("setup.doctor", "Check the set-up, and say how to fix what is wrong."),
        "cluster": Entry("setup.cluster", "Manage the local cluster."),
        "completion": Entry("help", "Print a shell's completion script."),
        "help": Entry("help", "Show the commands, or one command's options."),
    },
    "Other ways to improve a harness": {
        "start": Entry("start", "Learn a change from one task."),
        "reflect": Entry("reflect", "Draft changes from the friction in recorded sessions."),
        "prune": Entry("prune", "Offer the harness without the parts that do not help."),
        "mode": Entry("reflect", "Show or set whether drafts are adopted without review."),
    },
    "Measure": {
        "probe": Entry("start", "Watch the agent on one task, and propose nothing."),
        "suite": Entry("suite", "Make and check tasks, and score the harness on them."),
        "trial": Entry("trial", "Compare two harnesses, or two models, on the suite."),
    },
    "Follow a run": {
        "web": Entry("web", "Open the dashboard, signed in."),
        "runs": Entry("status", "List this project's recent runs."),
        "status": Entry("status", "Show a run's steps, cost and result."),
        "watch": Entry("control", "Follow a run's stage, time, spend and notes."),
        "show": Entry("evidence", "Show a run's digests, transcripts and editors' prompts."),
        "diff": Entry("evidence", "Show a candidate's diff."),
        "stop": Entry("control", "Stop a run now."),
        "resume": Entry("control", "Go on with a stopped or failed run."),
    },
    "Decisions and history": {
        "decline": Entry("adopt", "Close a pending run or batch without adopting."),
        "withdraw": Entry("withdraw", "Take back an approval that is not delivered."),
        "ledger": Entry("library", "List this project's adoptions and reverts."),
        "library": Entry("library", "Show the lessons that adoptions have taught."),
        "export": Entry("history", "Write adoptions and lessons to a folder or an archive."),
        "import": Entry("history", "Load an export, or pi-harness-rsi's library."),
    },
    "Many repositories": {
        "bulk": Entry("bulk", "Lint, probe, score, search or change many repositories."),
        "schedule": Entry("schedule", "Have a shared cluster start a batch at set times."),
    },
    "A shared cluster": {
        "login": Entry("setup.login", "Use a shared cluster from now on."),
        "logout": Entry("setup.login", "Forget the login, and go back to the local cluster."),
        "storage": Entry("storage", "Show what the team stores, or free some of it."),
        "serve": Entry("setup.services", "Run a shared cluster's API."),
        "worker": Entry("setup.services", "Run a worker of a shared cluster."),
        "admin": Entry("admin", "Manage queues, workers, teams, tokens and spend."),
    },
}

COMMANDS = {name: entry for group in GROUPS.values() for name, entry in group.items()}
