"""The environment that a run works from, and the part of it that each program gets."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from rsi_core.errors import SettingsError
from rsi_core.harness.layout import Layout
from rsi_worker.config import WorkerConfig

# The `/rsi` extension does nothing where it finds this.
IN_PROBE = {"RSI_PROBE": "1"}
_TOOLCHAIN = re.compile(
    r"PATH|LANG|LANGUAGE|LC_\w+|TZ|USER|LOGNAME|(DY)?LD_LIBRARY_PATH|PKG_CONFIG_PATH|CC|CXX|SDKROOT"
    r"|VIRTUAL_ENV|CONDA_PREFIX|PYENV_(ROOT|VERSION)|NVM_DIR|VOLTA_HOME|(ASDF|MISE)_(DATA_)?DIR|RBENV_ROOT"
    r"|RUSTUP_(HOME|TOOLCHAIN)|GOROOT|JAVA_HOME|ANDROID_HOME|DOTNET_ROOT|GEM_(HOME|PATH)"
    r"|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL)_CA_BUNDLE|GIT_SSL_CAINFO"
    r"|LOCPATH|LOCALE_ARCHIVE|TZDIR"
)
# These change how tests are built and run. Unlike those of the toolchain, they make no folder visible.
_PREFERENCES = re.compile(
    r"CI|NO_COLOR|FORCE_COLOR|SHELL|EDITOR|VISUAL|PAGER|MAKEFLAGS|(C|CXX|CPP|LD|RUST|GO)FLAGS|CGO_(ENABLED|\w+FLAGS)"
    r"|GO(TOOLCHAIN|EXPERIMENT|DEBUG|111MODULE)|RUST_(BACKTRACE|MIN_STACK|TEST_THREADS)|(NODE|RAILS|RACK|MIX|APP)_ENV"
    r"|PYTHON(PATH|HASHSEED|UTF8|IOENCODING|WARNINGS)|PYTEST_ADDOPTS|DJANGO_SETTINGS_MODULE|MPLBACKEND"
    r"|QT_QPA_PLATFORM|NODE_PATH|PERL5LIB|RUBYLIB|CLASSPATH|CPATH|LIBRARY_PATH"
)
_PROXY = re.compile(r"(?i)(https?|all|no)_proxy")
_REGISTRY = re.compile(
    r"(?i)(PIP|UV|POETRY|NPM|YARN|PNPM|BUN|COREPACK|CARGO_REGISTRIES)_\w+|GO(PROXY|PRIVATE|SUMDB)"
)
_SECRET = re.compile(r"(?i)KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTHORIZATION")
# Version managers look in the home folder by default, but a probe has a scratch home.
_MANAGERS = {
    "PYENV_ROOT": ".pyenv",
    "NVM_DIR": ".nvm",
    "VOLTA_HOME": ".volta",
    "RBENV_ROOT": ".rbenv",
    "RUSTUP_HOME": ".rustup",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
}
_REGISTRY_FILES = {"NPM_CONFIG_USERCONFIG": ".npmrc", "PIP_CONFIG_FILE": ".config/pip/pip.conf"}


@dataclass(frozen=True)
class Shell:
    """The user's shell on the local cluster, and the worker's own environment on a shared one."""

    variables: Mapping[str, str]

    @classmethod
    def load(cls, config: WorkerConfig, handoff: str | None) -> "Shell":
        if config.handoff_dir is None or handoff is None:
            return cls({name: value for name, value in os.environ.items() if not name.startswith("RSI_")})
        try:
            return cls(json.loads((config.handoff_dir / handoff).read_bytes()))
        except FileNotFoundError:
            raise SettingsError(
                "The run's copy of your shell's PATH and keys has expired. Resume it."
            ) from None

    @property
    def home(self) -> Path:
        return Path(self.variables.get("HOME", "/"))

    def agent_folder(self, layout: Layout) -> Path:
        named = layout.agent_folder(self.variables)
        return self.home / named[2:] if named.startswith("~/") else self.absolute(named)

    @property
    def checkout(self) -> Path | None:
        """The top of the project that the user stood in. Only the local cluster is told."""
        return Path(self.variables["RSI_CHECKOUT"]) if "RSI_CHECKOUT" in self.variables else None

    def absolute(self, path: str) -> Path:
        """Resolve a path against the shell's working folder."""
        return Path(self.variables.get("PWD", "/"), path)

    @property
    def toolchain(self) -> dict[str, str]:
        """The variables that locate compilers and interpreters. They hold no key."""
        return {"PATH": os.defpath} | self._existing(_MANAGERS) | self.matching(_TOOLCHAIN)

    @property
    def preferences(self) -> dict[str, str]:
        """The variables that let a test suite behave as it does in the user's terminal."""
        found = {"TERM": "xterm-256color", "SHELL": "/bin/sh"} | self.matching(_PREFERENCES)
        # An option with a path loads a file, such as a debugger's, that the sandbox does not have.
        if "/" not in self.variables.get("NODE_OPTIONS", "/"):
            found["NODE_OPTIONS"] = self.variables["NODE_OPTIONS"]
        return found

    def withheld(self, output: str) -> list[str]:
        """The shell's variables that a program's output names, and that the program was not given."""
        given = {"HOME", "TMPDIR", "PWD", *self.toolchain, *self.preferences}
        return sorted({*re.findall(r"\b[A-Z][A-Z0-9_]{2,}\b", output)} & self.variables.keys() - given)

    @property
    def proxies(self) -> dict[str, str]:
        return self.matching(_PROXY)

    @property
    def anonymous_proxies(self) -> dict[str, str]:
        return {name: re.sub(r"(?s)^(\w+://)?.*@", r"\1", url) for name, url in self.proxies.items()}

    @property
    def registries(self) -> dict[str, str]:
        """The variables that `setup` needs to reach package registries, private ones included."""
        return self._existing(_REGISTRY_FILES) | self.matching(_REGISTRY) | self.proxies

    @property
    def secrets(self) -> list[str]:
        return [value for name, value in self.variables.items() if _SECRET.search(name) and value[:1] != "/"]

    def matching(self, names: re.Pattern[str]) -> dict[str, str]:
        return {name: value for name, value in self.variables.items() if names.fullmatch(name)}

    def _existing(self, defaults: Mapping[str, str]) -> dict[str, str]:
        return {
            name: str(self.home / path) for name, path in defaults.items() if os.path.exists(self.home / path)
        }
