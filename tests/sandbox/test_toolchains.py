"""A project's toolchain works in the sandbox, and what lies beside it stays out."""

import json
import os
import pwd
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from rsi_cli.demo import TASK
from tests.sandbox.scenes import link, put, script, solving
from tests.support.ordinary import as_user
from tests.support.users import RSI, Cluster, User, statuses

pytestmark = pytest.mark.linux

PYTHON = os.path.realpath(sys.executable)
SITE = f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
WORK = """echo '"hello"' > said.json"""


def with_dependencies(user, check="true"):
    """A project in Python and Node, whose verifier passes once `setup` and the agent have done their parts."""
    user.write("vendor/greeting/package.json", '{"name": "greeting", "version": "1.0.0"}')
    user.write("vendor/greeting/index.js", "module.exports = 'hello';")
    user.write("vendor/answer.py", "ANSWER = 42\n")
    test = "node -e \"require('assert').equal(require('greeting'), require('./said.json'))\""
    package = {"dependencies": {"greeting": "file:vendor/greeting"}, "scripts": {"test": test}}
    user.write("package.json", json.dumps(package))
    user.commit()
    user.settings(
        setup=f"{PYTHON} -m venv --without-pip .venv && cp vendor/answer.py .venv/{SITE} "
        "&& npm install --offline --install-links --no-audit --no-package-lock",
        verifier=f"test -e said.json && .venv/bin/python -c 'import answer' && npm test && {check}",
    )


@pytest.mark.root
def test_a_project_with_a_virtual_environment_and_node_modules_passes_for_an_ordinary_user(model, agent_path):
    nobody = pwd.getpwnam("nobody")
    program = [*as_user(nobody), *RSI]
    with tempfile.TemporaryDirectory() as root:
        user = User(Cluster(Path(root), agent_path), model, Path(root))
        with_dependencies(user)
        outputs = solving(model, work=f"{WORK}; id -u")
        subprocess.run(["chown", "-R", f"{nobody.pw_uid}:{nobody.pw_gid}", root], check=True)
        try:
            done = user.finish(user.spawn("probe", "--json", TASK, program=program))
        finally:
            user.finish(user.spawn("cluster", "down", program=program))

    assert done.code == 0, done
    assert statuses(json.loads(done.out)) == {"ref0": "passed"}
    assert outputs() == {"work": str(nobody.pw_uid)}


def test_dependencies_an_active_environment_and_tools_in_the_home_work_and_credentials_stay_hidden(
    user, model
):
    home, venv = user.home, user.project / "env"
    user.write("src/shop.py", "WHOSE = 'checkout'\n")
    user.write(".gitignore", "env/\n__pycache__/\n")
    with_dependencies(user, check="python -c 'import shop; assert shop.WHOSE == \"workspace\"'")
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", venv], check=True)
    put(venv / SITE / "__editable__.shop.pth", f"{user.project}/src\n")

    script(home / ".pyenv/shims/by-pyenv", 'exec "$PYENV_ROOT/versions/3/bin/by-pyenv"')
    script(home / ".pyenv/versions/3/bin/by-pyenv", "echo pyenv")
    node = home / ".nvm/versions/node/v22"
    link(node / "bin/by-nvm", script(node / "lib/node_modules/tool/cli", "echo nvm"))
    script(home / ".cargo/bin/by-cargo", 'exec "$RUSTUP_HOME/toolchains/stable/bin/tool"')
    script(home / ".rustup/toolchains/stable/bin/tool", "echo cargo")
    pipx = home / ".local/share/pipx/venvs/tool"
    link(home / ".local/bin/by-pipx", script(pipx / "bin/tool", f"cat {put(pipx / 'lib/name', 'pipx ')}"))
    put(home / ".local" / SITE / "by_pip.py", "print('pip')")
    # A folder on PATH that is reached through a link, and has the user's agent folder in it.
    link(user.folder / "dotfiles", home / ".pi")
    script(home / "service/bin/unused", "")
    folders = [venv / "bin", home / ".pyenv/shims", node / "bin", home / ".cargo/bin", home / ".local/bin"]
    folders += [home / "service/bin", user.folder / "dotfiles", home, user.project]
    names = [".cargo/credentials.toml", ".npmrc", ".nvm/.npmrc", ".local/share/keyrings/login", ".netrc"]
    names += ["service/conf/settings.xml", "service/ssl/server.key", "service/etc/service.conf"]
    private = [put(home / name, "the-users-own") for name in names]
    private += [user.write(".env", "the-users-own"), user.folder / "dotfiles/agent/models.json"]
    outputs = solving(
        model,
        work=f"{WORK}; echo \"WHOSE = 'workspace'\" > src/shop.py",
        tools=f"by-pyenv; by-nvm; by-cargo; by-pipx; {PYTHON} -c 'import by_pip'",
        private=f"cat {' '.join(map(str, private))} 2>/dev/null; touch {venv}/lib/x {home}/.pyenv/x "
        f"{user.folder}/dotfiles/agent/x 2>&1 | grep -c Read-only",
    )

    run = user.json(
        "probe", TASK, PATH=":".join(map(str, [*folders, user.env["PATH"]])), VIRTUAL_ENV=str(venv)
    )

    assert outputs()["tools"].split() == ["pyenv", "nvm", "cargo", "pipx", "pip"]
    assert outputs()["private"] == "3"
    assert statuses(run) == {"ref0": "passed"}
    assert "checkout" in (user.project / "src/shop.py").read_text()
