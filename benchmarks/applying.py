"""`rsi bulk apply --yes` against `xargs` of clone, one start of the host, commit and push."""

import subprocess
import time
from pathlib import Path

from benchmarks import probe_overhead, rig
from benchmarks.batches import WIDTH, write_list
from rsi_cli.demo.messages import Reply
from rsi_cli.demo.server import ModelServer
from tests.support.users import Cluster, User

RULE = "- Run `make check` before you finish."
_BY_HAND = (
    'git clone --quiet "$0" "$(basename "$0")" && cd "$(basename "$0")" && printf "\\n%s\\n" "$RULE" >>AGENTS.md && '
    'echo Ready? | "$@" >/dev/null && git commit --quiet --all --message=Rule && git push --quiet origin HEAD:by-hand'
)


def measure(_rounds: int, count: int = 100) -> bool:
    with (
        rig.scratch() as folder,
        ModelServer(lambda _: Reply("Ready.")) as model,
        Cluster(folder, rig.search_path(), RSI_SLOTS=str(WIDTH)) as cluster,
        User(cluster, model, folder / "user") as user,
    ):
        # Each side's first start of the host fills Node's compile cache.
        _both(user, folder / "warm-up", 1, "# Warm-up\n")
        met = [
            rig.compare(
                f"{count} repositories with {what}",
                *_both(user, folder / name, count, rules),
                "s",
                at_most=1.5,
            )
            for name, what, rules in (
                ("same", "one harness", "# Rules\n"),
                ("distinct", "a harness each", "# Rules of service {number}\n"),
            )
        ]
    return all(met)


def _both(user: User, folder: Path, count: int, rules: str) -> tuple[float, float]:
    remotes = rig.remotes(folder / "remotes", count, rules)
    file, edits, calls = write_list(folder, remotes), folder / "edits", len(user.model.calls)
    edits.write_text(f'<edits><append path="AGENTS.md">{RULE}</append></edits>')
    started = time.monotonic()
    batch = user.finish(user.spawn("bulk", "apply", "--yes", "--edits", edits, file))
    ours = time.monotonic() - started

    env = user.env | {"RULE": RULE, "NODE_COMPILE_CACHE": str(user.folder / "compile-cache")}
    xargs = ["xargs", "-P", str(WIDTH), "-I{}", "sh", "-c", _BY_HAND, "{}", *probe_overhead.BARE_PI]
    started = time.monotonic()
    subprocess.run(xargs, input=file.read_bytes(), cwd=folder, env=env, check=True)
    theirs = time.monotonic() - started

    assert (f"({count} adopted)" in batch.out, len(user.model.calls) - calls) == (True, count), batch
    for remote in remotes:
        trees = user.git(
            "for-each-ref", "--format=%(tree)", "refs/heads/rsi", "refs/heads/by-hand", cwd=remote
        )
        assert len(trees.split()) == 2 > len(set(trees.split()))
    return ours, theirs
