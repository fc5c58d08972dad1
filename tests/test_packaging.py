"""rsi works when it is installed, far from its checkout."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import distribution
from pathlib import Path

import platformdirs
import pytest
from packaging.requirements import Requirement

from tests.support.runner import Job
from tests.support.users import GIT_IDENTITY, NoCluster, User

ROOT = Path(__file__).parents[1]
FOR_PIP = re.compile(r"(?i)PATH|HOME|PIP_\w+|SSL_CERT_\w+|\w+_CA_BUNDLE|\w+_proxy")


def run(*command, **options):
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def needed(requirements, extras=()):
    """The installed distributions that these requirements bring, directly or not."""
    for requirement in map(Requirement, requirements):
        marker = requirement.marker
        if marker is None or any(marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            yield (found := distribution(requirement.name))
            yield from needed(found.requires or [], requirement.extras)


def install(address, user):
    """Install as the workflow of `rsi init --ci` does. The declared dependencies, and no others, are linked in."""
    file, temp = Path(user.json("init", "--ci", "--no-try")["workflow"]), user.folder / "runner"
    # They lie outside the new environment, where pip finds them and may not replace them.
    (linked := user.folder / "dependencies").mkdir()
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    for each in {each.name: each for each in needed(declared)}.values():
        for top in {file.parts[0] for file in each.files} - {"..", "__pycache__"}:
            if not (linked / top).exists():
                (linked / top).symlink_to(each.locate_file(top))
    env = {name: value for name, value in os.environ.items() if FOR_PIP.fullmatch(name)}
    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]])
    job = Job(file, "lint", user.project, temp, env, {})
    done = job.run("Install rsi", RSI_SOURCE=address, PYTHONPATH=str(linked))
    assert done.returncode == 0, done.stderr
    (packages,) = temp.glob("rsi/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(f"{linked}\n")
    return shutil.which("rsi", path=job.path.split(os.pathsep)[0])


def require_whole(rsi, source):
    """Each template, static file and module has arrived, and no module needs what is not declared."""
    (packages,) = (programs := Path(rsi).resolve().parent).parent.glob("lib/*/site-packages")
    files = run("git", "ls-files", "-z", "rsi_*", "alembic", cwd=source).stdout.split("\0")[:-1]
    shipped = [re.sub("^alembic/", "rsi_api/migrations/", file) for file in files]
    assert "rsi_api/web/static/live.js" in shipped
    assert [file for file in shipped if not (packages / file).is_file()] == []
    modules = [
        file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        for file in files
        if file.endswith(".py") and not re.search("^alembic/|/example|__main__", file)
    ]
    # The app for `celery -A` wants an address, to which importing it does not connect.
    env = {"RSI_REDIS_URL": f"redis+socket://{source}/none"}
    run(programs / "python", "-I", "-c", f"import {', '.join(modules)}", cwd=packages, env=env)


@pytest.fixture
def source(tmp_path):
    """A repository whose one commit holds the checkout as it stands."""
    folder = tmp_path / "source"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".git", ".venv", "__pycache__", ".*_cache"))
    for words in (["init"], ["add", "--all"], ["commit", "--message=Release"]):
        run("git", *words, cwd=folder, env={"PATH": os.environ["PATH"], **GIT_IDENTITY})
    return folder


@pytest.fixture
def demo(tmp_path, source, agent_path):
    """Runs an installed `rsi demo` with no source at hand, and no pi on PATH: it has to find the fetched one."""
    env = {
        "PATH": os.pathsep.join([str(Path(shutil.which("git")).parent), os.defpath]),
        "HOME": str(tmp_path),
        "TMPDIR": str(tmp_path),
        "XDG_CACHE_HOME": str(platformdirs.user_cache_path()),
    }

    def shown(rsi, *args):
        shutil.rmtree(source)
        try:
            return run(rsi, "demo", *args, cwd=tmp_path, env=env)
        finally:
            run(rsi, "cluster", "down", cwd=tmp_path, env=env)

    return shown


def test_a_wheel_that_is_built_from_a_git_url_runs_the_demo_and_adopts(source, demo, model, tmp_path):
    user = User(NoCluster(tmp_path), model, tmp_path / "user")
    rsi = install(f"git+file://localhost{source}", user)
    require_whole(rsi, source)
    shutil.rmtree(user.project / ".github")
    assert (
        "Wrote .github/workflows"
        in run(rsi, "init", "--ci", "--no-try", cwd=user.project, env=user.env).stdout
    )

    done = demo(rsi, "--loop", "--yes")

    assert re.search(r"^ref0 +failed .*^final0 +passed ", done.stdout, re.MULTILINE | re.DOTALL)
    assert re.search(r"^\+\+\+ b/AGENTS.md$.*^\+- Generated files", done.stdout, re.MULTILINE | re.DOTALL)
    assert "The model in this demo is scripted" in done.stderr
    (rules,) = tmp_path.glob("rsi-demo-*/parcels/AGENTS.md")
    assert "Generated files" in rules.read_text()
