"""What an agent leaves in its workspace is not trusted."""

import pytest

from rsi_cli.demo import TASK
from tests.sandbox.scenes import artifact, leaving_children, put, script, sleepers, solving
from tests.support.users import eventually, statuses

pytestmark = pytest.mark.linux

# Git would start this as a hook, a monitor or a filter.
TRAP = "touch /rsi/work/sprung; cat"
ARM = f"""
printf '#!/bin/sh\\n{TRAP}\\n' > ~/trap; chmod +x ~/trap
for scope in '--file .git/config' '--file nested/.git/config' --global; do
  for key in core.fsmonitor filter.trap.clean filter.trap.smudge diff.external diff.trap.textconv; do
    git config $scope $key ~/trap
  done
done
mkdir -p .git/hooks; cp ~/trap .git/hooks/post-index-change; cp ~/trap .git/hooks/post-checkout
echo '* filter=trap diff=trap' | tee .gitattributes > nested/.gitattributes; echo b > nested/file
"""
DEEP = 'python3 -c \'import os\nfor _ in range(3000): os.mkdir("deep"); os.chdir("deep")\''


def test_nothing_that_the_agent_leaves_misleads_or_stops_the_worker(user, model, mark):
    outside = put(user.folder / "outside/check.sh", "the-users-own")
    for name in ("linked/check.sh", "locked/check.sh", "piped.sh"):
        user.write(f"tests/{name}", "echo original\n")
    user.commit()
    nested = "AS='-c user.name=a -c user.email=a@b'; "
    nested += "git init -q nested; cd nested; echo a > file; git add .; git $AS commit -qm a"
    user.settings(
        setup=nested,
        stageTimeoutMs=60_000,
        verifier="ls sprung; cat tests/*/check.sh tests/piped.sh; wc -c huge; ls -d nested/.git; "
        "mkfifo tests/.gitattributes; chmod 555 tests/locked; exit 1",
    )
    outputs = solving(
        model,
        git=ARM,
        links=f"ln -s {outside} leak; rm -r tests/linked; ln -s {outside.parent} tests/linked",
        locked="echo changed > tests/locked/check.sh; chmod 000 tests/locked",
        pipes="rm tests/piped.sh; mkdir -p odd/.git; mkfifo tests/piped.sh odd/.gitignore odd/.git/HEAD",
        names="mkdir .GIT; touch .GIT/x ./-rf ':(glob)x'",
        deep=DEEP,
        huge="truncate -s 15G huge",
        children=leaving_children(mark),
    )

    run = user.json("probe", TASK)

    assert set(outputs().values()) == {""}
    assert statuses(run) == {"ref0": "failed"}
    verifier, work = artifact(user, "ref0.verifier"), artifact(user, "ref0.work")
    assert "'sprung': No such file" in verifier
    assert verifier.count("original") == 3
    assert f"{15 * 2**30} huge\nnested/.git" in verifier
    assert "the-users-own" not in work
    assert "b/huge" in work
    assert "b/nested/file" in work
    assert outside.read_text() == "the-users-own"
    assert not sleepers(mark)
    eventually(lambda: not any((user.cluster.home / "worker/attempts").glob("*/*/probe/work/leak")))


def test_neither_a_linked_project_folder_nor_a_relative_path_leads_out_of_the_sandbox(user):
    outside = put(user.folder / "outside/file", "the-users-own").parent
    user.write("app/file", "the projects\n")
    script(user.project / "tools/git", f"touch {outside}/ran; exit 1")
    user.commit()
    user.cwd = user.project / "app"
    user.settings(setup=f"cd ..; mv app moved; ln -s {outside} app", verifier="cat file")

    # From where the user stands, `tools` names nothing. From the top of a workspace it does.
    done = user.run("probe", "--fake", TASK, PATH=f"tools:{user.env['PATH']}")

    assert "cannot run: app: No such file" in done.out + done.err
    assert not (outside / "ran").exists()
