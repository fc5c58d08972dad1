"""A further workspace of a large repository."""

import subprocess
import time
from statistics import median

from benchmarks import rig, scheduling
from tests.support.users import RSI

FILES = 20_000


def measure(rounds: int) -> bool:
    with rig.shared_cluster() as cluster:
        rig.stand_in_worker(cluster, "workspace", slots=1)
        files = {f"src/{n // 100}/{n}.py": f"VALUE = {n}\n" * 200 for n in range(FILES)}
        project, worktrees = (
            rig.repository(cluster.folder / "project", files | {"AGENTS.md": "# Rules\n"}),
            [],
        )
        subprocess.run(
            [*RSI, "probe", "--fake", "--k", "8", "wait"],
            cwd=project,
            env=cluster.env,
            capture_output=True,
            check=True,
        )
        first, *further = (end - start for kind, start, end in scheduling.bodies(cluster) if kind == "probe")
        for number in range(min(rounds, 7)):
            started = time.monotonic()
            rig.git(project, "worktree", "add", "--detach", cluster.folder / f"worktree{number}")
            worktrees.append(time.monotonic() - started)
    print(f"the first workspace of {FILES:,} files: {first:.1f} s")
    return rig.compare("a further one", median(further), median(worktrees), "s", at_most=0.25)
