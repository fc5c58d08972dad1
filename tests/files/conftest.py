import os

import pytest

from rsi_cli.tools import cache
from tests.files.scenes import World
from tests.support.users import GIT_IDENTITY


@pytest.fixture
def world(tmp_path, monkeypatch):
    """A cleared environment with a scratch home, in which git has no settings."""
    path, home = os.environ["PATH"], tmp_path / "home"
    for name in list(os.environ):
        monkeypatch.delenv(name)
    home.mkdir()
    for name, value in {"PATH": path, "HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1", **GIT_IDENTITY}.items():
        monkeypatch.setenv(name, value)
    return World(tmp_path)


@pytest.fixture(scope="session")
def lfs_bin(services):
    return cache.from_conda("git-lfs", "Git LFS", ["git-lfs"])


@pytest.fixture
def lfs_world(lfs_bin, world, monkeypatch):
    monkeypatch.setenv("PATH", f"{lfs_bin}{os.pathsep}{os.environ['PATH']}")
    world.git(world.top, "lfs", "install", "--skip-repo")
    return world
