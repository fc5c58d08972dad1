"""rsi works when it is installed, far from its checkout."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

import platformdirs
import pytest
from packaging.requirements import Requirement

from tests.support.users import GIT_IDENTITY

ROOT = Path(__file__).parents[1]
FOR_PIP = re.compile(r"(?i)PATH|HOME|PIP_\w+|SSL_CERT_\w+|\w+_CA_BUNDLE|\w+_proxy")


def run(*command, **options):
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def pip(*args):
    env = {name: value for name, value in os.environ.items() if FOR_PIP.fullmatch(name)}
    run(sys.executable, "-m", "pip", *args, env=env)


def needed(requirements, extras=()):
    """The installed distributions that these requirements bring, directly or not."""
    for requirement in map(Requirement, requirements):
        marker = requirement.marker
        if marker is None or any(marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            yield (found := distribution(requirement.name))
            yield from needed(found.requires or [], requirement.extras)


def install(what, folder):
    """Install into a new environment. The declared dependencies, and no others, are linked in to save time."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    for each in {each.name: each for each in needed(declared)}.values():
        for top in {file.parts[0] for file in each.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(each.locate_file(top))
    # Without --no-deps, pip could replace a dependency through its link.
    pip("--python", folder / "bin/python", "install", "--no-deps", what)
    return folder / "bin/rsi"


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


def test_a_wheel_that_is_built_from_a_git_url_runs_the_demo_and_adopts(source, demo, tmp_path):
    pip("wheel", "--no-deps", "--wheel-dir", tmp_path, f"git+{source.as_uri()}")
    (wheel,) = tmp_path.glob("*.whl")

    done = demo(install(wheel, tmp_path / "venv"), "--yes")

    assert re.search(r"^ref0 +failed .*^final0 +passed ", done.stdout, re.MULTILINE | re.DOTALL)
    assert re.search(r"^\+\+\+ b/AGENTS.md$.*^\+- Generated files", done.stdout, re.MULTILINE | re.DOTALL)
    assert "The model in this demo is scripted" in done.stderr
    (rules,) = tmp_path.glob("rsi-demo-*/parcels/AGENTS.md")
    assert "Generated files" in rules.read_text()
