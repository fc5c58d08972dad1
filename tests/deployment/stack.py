"""The services of docker-compose.yml as plain processes, with ports and folders in place of Docker's own."""

import json
import re
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

from rsi_cli import tools
from rsi_cli.cluster import unprivileged
from rsi_cli.tools.cache import from_conda
from tests.support.shared import Service, Shared, free_port
from tests.support.users import eventually

ROOT = Path(__file__).parents[2]
REQUIRED = ("POSTGRES_PASSWORD", "WORKER_PASSWORD", "REDIS_PASSWORD", "RSI_ADMIN_TOKEN")


def configure(folder, values):
    """What Compose makes of the file, once these values are filled into the example."""
    shutil.copy(ROOT / "docker-compose.yml", folder)
    text = (ROOT / ".env.example").read_text()
    for name, value in values.items():
        text = text.replace(f"\n{name}=\n", f"\n{name}={value}\n")
    (folder / ".env").write_text(text)
    compose = from_conda("docker-compose", "Docker Compose", ["docker-compose >=2.24"]) / "docker-compose"
    argv = [compose, "config", "--format=json"]
    return subprocess.run(argv, cwd=folder, env={"HOME": folder}, capture_output=True, text=True, check=False)


def filled():
    return {name: secrets.token_hex(24) for name in REQUIRED}


class Stack:
    def __init__(self, folder, path):
        self.folder, self.values, self.services, self.named = folder, filled(), [], {}
        self._specs = json.loads(configure(folder, self.values).stdout)["services"]
        self._ports = {port: str(free_port()) for port in ("5432", "6379", "8000")}
        self.url = f"http://127.0.0.1:{self._ports['8000']}"
        # What the images have.
        servers = [tools.postgres_bin(), tools.redis_server().parent, tools.bubblewrap().parent]
        self._path = ":".join(map(str, [Path(sys.executable).parent, *servers, path]))

    def __enter__(self):
        return self

    __exit__ = Shared.__exit__

    def up(self):
        for name in self._specs:
            self._start(name)
        for name, service in self.named.items():
            self._reach(service, "service_healthy" if "healthcheck" in self._specs[name] else None)

    def healthy(self, name):
        form, *words = (self._translate(name, word) for word in self._specs[name]["healthcheck"]["test"])
        argv = ["sh", "-c", *words] if form == "CMD-SHELL" else words
        return subprocess.run(argv, env=self._env(name), capture_output=True, check=False).returncode == 0

    def _reach(self, service, condition):
        if condition == "service_healthy":
            eventually(lambda: service.child.poll() is not None or self.healthy(service.log.stem), pause=1)
            assert service.child.poll() is None, service.log.read_text()
        else:
            assert service.child.wait() == 0, service.log.read_text()

    def _start(self, name):
        if name not in self.named:
            for other, need in self._specs[name].get("depends_on", {}).items():
                self._reach(self._start(other), need["condition"])
            argv, env = (
                [self._translate(name, word) for word in self._specs[name]["command"]],
                self._env(name),
            )
            if name == "postgres":
                argv = [
                    *self._create_database(env),
                    *argv,
                    "-h",
                    "127.0.0.1",
                    "-p",
                    self._ports["5432"],
                    "-k",
                    "",
                ]
            elif name == "redis":
                argv += ["--bind", "127.0.0.1", "--port", self._ports["6379"]]
            service = Service(argv, env, self.folder / f"{name}.log", ready=None)
            self.services.append(self.named.setdefault(name, service.start()))
        return self.named[name]

    def _env(self, name):
        stated = self._specs[name]["environment"].items()
        image = {"PATH": self._path, "HOME": str(self.folder / "homes" / name), "LANG": "C.UTF-8"}
        return image | {key: self._translate(name, value) for key, value in stated}

    def _translate(self, name, text):
        for volume in self._specs[name].get("volumes", []):
            if text == volume["target"]:
                source = self.folder / (volume["source"] if volume["type"] == "bind" else f"volumes/{name}")
                source.mkdir(mode=0o700, parents=True, exist_ok=True)
                return str(source)
        assert not text.startswith("/"), f"{name} has no volume at {text}"
        text = re.sub(r"(?<=@)(postgres|redis)(?=:)|0\.0\.0\.0", "127.0.0.1", text).replace("$$", "$")
        return re.sub(rf"\b({'|'.join(self._ports)})\b", lambda port: self._ports[port[0]], text)

    def _create_database(self, env):
        """As the image's entry point does. Returns what goes before the server's command."""
        env |= {"PGDATA": self._translate("postgres", "/var/lib/postgresql/data"), "LC_ALL": "C"}
        prefix = unprivileged.choose(tools.postgres_bin() / "postgres", self.folder).prefix
        (password := self.folder / "password").write_text(env["POSTGRES_PASSWORD"])
        options = [f"-U{env['POSTGRES_USER']}", "-EUTF8", "--no-sync", "--auth=scram-sha-256"]
        for argv, given in (
            (["initdb", *options, f"--pwfile={password}"], ""),
            (["postgres", "--single", "postgres"], f"CREATE DATABASE {env['POSTGRES_DB']}\n"),
        ):
            subprocess.run([*prefix, *argv], input=given.encode(), env=env, check=True, capture_output=True)
        return prefix
