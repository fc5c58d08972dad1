"""A user with a scratch home and an empty environment, and ways to look at their cluster."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psutil
import psycopg

from rsi_cli.tools import cache
from tests.support.users import alive

SERVICES = ("postgres", "redis", "api", "worker")
MAIN = "from rsi_cli.main import main; main()"


class Account:
    def __init__(self, root: Path, home: str = "rsi") -> None:
        self.root = root
        self.home = root / home
        self.project = root / "project"
        self.project.mkdir()
        self.prefix: Sequence[str | Path] = ()
        self.environment = {
            "HOME": str(root),
            "PATH": os.environ["PATH"],
            "RSI_HOME": str(self.home),
            "XDG_CACHE_HOME": str(cache.folder().parent),
        }
        self.environment |= {name: os.environ[name] for name in ["PYTHONPATH"] if name in os.environ}

    def spawn(self, code: str, *arguments: str, **variables: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [*self.prefix, sys.executable, "-P", "-c", code, *arguments],
            cwd=self.project,
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, code: str, *arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
        process = self.spawn(code, *arguments, **variables)
        stdout, stderr = process.communicate()
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def python(self, code: str, *arguments: str, **variables: str) -> str:
        done = self.run(code, *arguments, **variables)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def cluster(self, *arguments: str, **variables: str) -> dict[str, Any]:
        return json.loads(self.python(MAIN, "cluster", *arguments, "--json", **variables))

    def refusal(self, **variables: str) -> tuple[int, str, str]:
        """The exit status, code and message with which `rsi cluster up` fails."""
        done = self.run(MAIN, "cluster", "up", "--json", **variables)
        error = json.loads(done.stdout)["error"]
        return done.returncode, error["code"], error["message"]

    def handoff(self, **variables: str) -> Path:
        name = self.python("from rsi_cli import cluster; print(cluster.handoff(cluster.home()))", **variables)
        return self.home / "handoff" / name

    def sql(self, statement: str) -> Any:
        sockets = (self.home / "sockets").readlink()
        with psycopg.connect(host=str(sockets), port=5432, user="rsi", dbname="postgres") as connection:
            cursor = connection.execute(statement)
            return cursor.fetchone()[0] if cursor.description else None

    def with_program(self, name: str, script: str) -> str:
        """A PATH on which this shell script comes first."""
        program = self.root / "bin" / name
        program.parent.mkdir(exist_ok=True)
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        return f"{program.parent}{os.pathsep}{self.environment['PATH']}"

    def with_modules(self, files: dict[str, str]) -> str:
        """A PYTHONPATH on which these files come first."""
        folder = self.root / "modules"
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return os.pathsep.join(filter(None, [str(folder), self.environment.get("PYTHONPATH")]))

    def survivors(self) -> list[psutil.Process]:
        """The live processes that work in the cluster's home, whatever its records say."""
        return [
            process
            for process in psutil.process_iter(["cwd", "name"])
            if Path(process.info["cwd"] or "/").is_relative_to(self.home) and alive(process)
        ]


def processes(status: dict[str, Any]) -> dict[str, psutil.Process]:
    pids = {"supervisor": status["supervisor"]} | {each["name"]: each["pid"] for each in status["services"]}
    return {name: psutil.Process(pid) for name, pid in pids.items() if pid}
