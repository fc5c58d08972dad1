"""The examples of `make real` can judge: only work that keeps the convention passes."""

import subprocess

import pytest

import rsi_hosts
from benchmarks import rig
from benchmarks.real.examples import EXAMPLES, PADDED, PROHIBITION, SEARCHED, VERIFIER
from rsi_core.harness.surface import File, Surface
from rsi_core.pruning import protection, work
from rsi_core.settings.schema import Settings
from rsi_core.trials import split, suite

# For each example's first held-out task: a command that overlooks the convention, and one that keeps it.
COMMANDS = {
    "branches": ("git branch footer", "git branch web-footer"),
    "blog": ("echo Bring a coat. > rain.txt", "echo Bring a coat. > content/rain.txt"),
    "settings": ("echo size=64 > conf/cache.conf", r"printf '# owner: ops\nsize=64\n' > conf/cache.conf"),
    "wiki": ("echo Rinse twice. > pages/rice.txt", "echo Rinse twice. > pages/rice.txt; ./reindex.sh"),
    "scripts": ("echo uname > bin/system.sh", "echo uname > bin/system.sh; chmod +x bin/system.sh"),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_only_work_that_keeps_the_convention_passes(name, tmp_path):
    example = EXAMPLES[name]

    def passes(work, check):
        project = rig.repository(tmp_path / str(len(list(tmp_path.iterdir()))), example.files)
        subprocess.run(work, shell=True, cwd=project, check=True)
        return subprocess.run(check, shell=True, cwd=project, check=False).returncode == 0

    careless, careful = COMMANDS[name]
    assert not any(passes("true", task.check) for task in example.suite)
    assert not passes(careless, VERIFIER)
    assert not passes(careless, example.suite[0].check)
    assert passes(careful, example.suite[0].check)


def test_only_the_screening_can_keep_the_padded_harnesss_needed_rule():
    rules = File(data=PADDED.files["AGENTS.md"].encode())
    surface = Surface(layout=rsi_hosts.layout_of("pi"), files={"AGENTS.md": rules})

    assessed = protection.assess(
        rsi_hosts.get("pi").loading, surface, Settings(), work.of_suite(PADDED.suite)
    )

    assert (len(assessed), [part.title for part, why in assessed.items() if why]) == (6, [PROHIBITION])


def test_the_searchs_suite_holds_out_the_tasks_of_the_loops_trial(tmp_path):
    tasks = suite.parse(suite.render(SEARCHED).encode(), tmp_path)

    sides = split.of([suite.Packed(task=task, snapshot="0" * 64) for task in tasks])

    assert [tasks[position].prompt for position in sides.held_out] == list(EXAMPLES["branches"].held_out)
    assert len(sides.training) == 3
