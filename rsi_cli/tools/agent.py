"""Fetching a host, and the programs that it runs on."""

import os
from pathlib import Path

import rsi_hosts
from rsi_cli.tools import cache
from rsi_core.harness.layout import HostName

_RUNTIME = ["nodejs >=22.19,<23", "ripgrep", "fd-find"]
_NPM_INSTALL = ("npm", "install", "--prefix=.", "--ignore-scripts", "--no-audit", "--no-fund")


def host_bin(host: HostName) -> list[Path]:
    """The folders to put first on PATH for the host."""
    return list(rsi_hosts.get(host).install.fetch(_Npm()))


class _Npm:
    def node(self) -> Path:
        return cache.from_conda("node-22", "Node 22", _RUNTIME)

    def install(self, name: str, version: str, *arguments: str) -> Path:
        env = os.environ | {"PATH": os.pathsep.join([str(self.node()), *os.get_exec_path()])}
        return cache.installed(
            f"{name}-{version}", f"{name} {version} from npm", [*_NPM_INSTALL, *arguments], env
        )
