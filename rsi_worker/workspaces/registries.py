"""The package registries that a shell is set up for, with their credentials and without."""

import configparser
import os
import re
import shutil
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote, urlsplit

from rsi_core.text.masking import mask
from rsi_worker.process.environment import Shell

_SYSTEM_PIP = ("/etc/xdg/pip/pip.conf", "/etc/pip.conf")
_SYSTEM_FOLDERS = ("/etc/xdg/pip", "/etc/uv")
# A stranger gets only the settings that are named here. These say where a registry is.
_ADDRESS = re.compile(
    r"(?i)(PIP|UV)_((EXTRA_)?INDEX_URL|FIND_LINKS)|UV_(DEFAULT_)?INDEX|POETRY_REPOSITORIES_\w+_URL"
    r"|(NPM|PNPM|BUN)_CONFIG_(@.+:)?REGISTRY|YARN_(REGISTRY|NPM_REGISTRY_SERVER)|COREPACK_NPM_REGISTRY"
    r"|CARGO_REGISTRIES_\w+_INDEX|GO(PROXY|SUMDB)"
)
# These say how to reach it.
_CONNECTION = re.compile(
    r"(?i)PIP_(CERT|TRUSTED_HOST|NO_INDEX|(DEFAULT_)?TIMEOUT|RETRIES|DISABLE_PIP_VERSION_CHECK)"
    r"|UV_(INSECURE_HOST|NATIVE_TLS|INDEX_STRATEGY|HTTP_TIMEOUT)|NPM_CONFIG_(CAFILE|STRICT_SSL)|GOPRIVATE"
)
_PROXY = re.compile(r"(?i)(PIP|NPM_CONFIG|YARN)_(HTTPS?_)?PROXY")
_CREDENTIAL = re.compile(r"(?i).*(TOKEN|PASSWORD|_AUTH|_AUTH_IDENT)")
_LOGIN = re.compile(r"://([^/\s]*)@")
# Go separates its proxies by commas and bars, which a password may hold too.
_URL = re.compile(r"https?://(?:[^/\s]*@)?[^\s,|]*", re.I)
# Cloudsmith, Gemfury, MyGet and others put a token into the path: a UUID, or a long run that is not made of words.
_UUID = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{14,}")
_WORDS = re.compile(r"(?:[A-Z]?[a-z]{2,}+|(?!))++[0-9]*")


class Registries:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell

    @cached_property
    def files(self) -> list[Path]:
        """The settings files that a trusted `setup` may read."""
        named = filter(os.path.isfile, filter(os.path.isabs, self._shell.registries.values()))
        conda = self._within("CONDA_PREFIX", ".condarc")
        usual = filter(os.path.isfile, [*self._npm_files, *self._pip_files, *conda])
        system = filter(os.path.exists, _SYSTEM_FOLDERS)
        return [Path(name) for name in dict.fromkeys([*named, *usual, *system])]

    @cached_property
    def credentials(self) -> list[str]:
        found = [value for name, value in self._settings if _CREDENTIAL.fullmatch(name)]
        for _, value in self._settings:
            for login in _LOGIN.findall(value):
                secret = login.partition(":")[2] or login
                found += [secret, unquote(secret)]
        return found

    @cached_property
    def hosts(self) -> set[tuple[str, int]]:
        """The name and the port of each registry."""
        return set(filter(None, map(_endpoint, self._addresses)))

    @property
    def withheld(self) -> list[str]:
        """The hosts of the addresses that a stranger does not get."""
        secret = (_endpoint(url) for url in self._addresses if not self._anonymous(url))
        return sorted({host for host, _ in filter(None, secret)})

    @property
    def proxy(self) -> str | None:
        """A proxy that is set only in the package managers' own settings."""
        return next(
            (value for name, value in self._settings if _PROXY.fullmatch(name) and "://" in value), None
        )

    def without_credentials(self, folder: Path, seen_as: str) -> tuple[dict[str, str], list[Path]]:
        """The variables for a stranger's `setup`, and what it may read. Files of settings go into `folder`."""
        npm, pip = self._public(self._npm), self._public(self._pip)
        variables = self._public(self._uv | self._shell.registries)
        folder.mkdir()
        (folder / "npmrc").write_text(_lines("NPM_CONFIG_", npm))
        (folder / "pip.conf").write_text("[global]\n" + _lines("PIP_", pip))
        named = (value for part in (npm, pip, variables) for value in part.values() if os.path.isabs(value))
        certificates = [Path(value) for value in named if os.path.isfile(value)]
        variables |= {"NPM_CONFIG_USERCONFIG": f"{seen_as}/npmrc", "PIP_CONFIG_FILE": f"{seen_as}/pip.conf"}
        return variables, [folder, *certificates]

    def _public(self, settings: Mapping[str, str]) -> dict[str, str]:
        """A value that holds a secret even without its logins is left out."""
        kept = {
            name: _URL.sub(lambda found: self._anonymous(found[0]), value).strip()
            for name, value in settings.items()
            if _ADDRESS.fullmatch(name) or _CONNECTION.fullmatch(name)
        }
        return {name: value for name, value in kept.items() if value and not self._has_secret(value)}

    def _anonymous(self, url: str) -> str:
        """An address without its login and its query. One that cannot be read, or holds a token, is dropped."""
        if not _endpoint(url):
            return ""
        parts = urlsplit(url)
        bare = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        return "" if _has_token(parts.path) or self._has_secret(bare) else bare

    def _has_secret(self, value: str) -> bool:
        return mask(value, [*self._shell.secrets, *self.credentials]) != value or bool(_LOGIN.search(value))

    @cached_property
    def _addresses(self) -> list[str]:
        values = (value for name, value in self._settings if _ADDRESS.fullmatch(name))
        return [url for value in values for url in _URL.findall(value)]

    @cached_property
    def _settings(self) -> list[tuple[str, str]]:
        return [
            each for part in (self._shell.registries, self._npm, self._pip, self._uv) for each in part.items()
        ]

    def _variable(self, name: str) -> list[str]:
        """The file that a variable names, in either case."""
        named = (value for key, value in self._shell.registries.items() if key.upper() == name)
        return list(filter(os.path.isabs, named))

    def _within(self, variable: str, name: str) -> list[str]:
        folder = self._shell.variables.get(variable, "")
        return [os.path.join(folder, name)] if os.path.isabs(folder) else []

    @cached_property
    def _npm_files(self) -> list[str]:
        """In the order in which they override each other. npm's global file lies under Node's prefix."""
        node = shutil.which("node", path=self._shell.toolchain["PATH"])
        beside = [str(Path(node).resolve().parent.parent / "etc/npmrc")] if node else []
        own = [*self._variable("NPM_CONFIG_GLOBALCONFIG"), *self._variable("NPM_CONFIG_USERCONFIG")]
        return ["/etc/npmrc", *beside, *own]

    @cached_property
    def _pip_files(self) -> list[str]:
        own = [*self._within("VIRTUAL_ENV", "pip.conf"), *self._variable("PIP_CONFIG_FILE")]
        return [*_SYSTEM_PIP, *own]

    # The next three hold the settings of files, under the names of the variables that would set them.

    @cached_property
    def _npm(self) -> dict[str, str]:
        def expanded(value: str) -> str:
            return re.sub(r"\$\{(\w+)\??\}", lambda found: self._shell.variables.get(found[1], ""), value)

        return {
            _variable_name("NPM_CONFIG_", key): expanded(value.strip().strip("\"'"))
            for text in _texts(self._npm_files)
            for key, value in re.findall(r"(?m)^[ \t]*([^#;\s=]+)[ \t]*=(.*?)(?:[ \t][#;].*)?$", text)
        }

    @cached_property
    def _pip(self) -> dict[str, str]:
        parser = configparser.RawConfigParser(strict=False)
        for text in _texts(self._pip_files):
            with suppress(configparser.Error):
                parser.read_string(text)
        return {
            _variable_name("PIP_", key): " ".join(str(value).split())
            for section in filter(parser.has_section, ("global", "install"))
            for key, value in parser.items(section)
        }

    @cached_property
    def _uv(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for text in _texts(["/etc/uv/uv.toml", *self._variable("UV_CONFIG_FILE")]):
            with suppress(tomllib.TOMLDecodeError, TypeError, KeyError, AttributeError):
                stated = tomllib.loads(text)
                for key, value in (stated.get("pip", {}) | stated).items():
                    if key == "index":
                        for index in value:
                            name = "UV_DEFAULT_INDEX" if index.get("default") else "UV_INDEX"
                            found[name] = f"{found.get(name, '')} {index['url']}".strip()
                    else:
                        words = value if isinstance(value, list) else [value]
                        found[_variable_name("UV_", key)] = " ".join(map(str, words))
        return found


def _texts(files: Iterable[str]) -> Iterator[str]:
    for file in files:
        with suppress(OSError):
            yield Path(file).read_text("utf-8-sig", "replace")


def _variable_name(prefix: str, key: str) -> str:
    """npm's keys for one scope or one registry keep their spelling."""
    return prefix + (key if key.startswith(("@", "/")) else key.upper().replace("-", "_"))


def _lines(prefix: str, settings: Mapping[str, str]) -> str:
    keys = (name.removeprefix(prefix) for name in settings)
    spelt = (key if key.startswith("@") else key.lower().replace("_", "-") for key in keys)
    return "".join(f"{key}={value}\n" for key, value in zip(spelt, settings.values(), strict=True))


def _endpoint(url: str) -> tuple[str, int] | None:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.hostname:
            return parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
    return None


def _has_token(path: str) -> bool:
    return bool(_UUID.search(path)) or not all(map(_WORDS.fullmatch, _LONG_RUN.findall(path)))
