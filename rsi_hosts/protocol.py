"""What each module of a host provides, and what a host may use of the worker that runs it."""

import os
import re
import shutil
import socket
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from rsi_core.errors import MissingProgram
from rsi_core.harness.layout import Layout
from rsi_core.harness.loading import expectations, host_files
from rsi_core.harness.loading.listing import Listing
from rsi_core.metering.prices import Prices
from rsi_core.settings.model_choice import ModelChoice
from rsi_core.text import one_line

# A call may wait in the gateway for any length of time. This is the longest that the hosts' timers can count.
NO_TIMEOUT_MS = 2**31 - 1


@dataclass(frozen=True)
class Route:
    """How the gateway reaches a provider."""

    api: str
    base_url: str
    # It is empty if the provider takes none, or takes it in one of the `headers`.
    key: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    proxy: str | None = field(repr=False)
    # Whether the provider takes a limit on a call's output.
    limitable: bool
    # The parameters that every call's address gets.
    query: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def secrets(self) -> list[str]:
        """Any header or parameter can hold one, alone or after a scheme such as Bearer."""
        values = [self.key, *self.headers.values(), *self.query.values()]
        return [*values, *(value.rpartition(" ")[2] for value in values)]


@dataclass(frozen=True)
class Model:
    provider: str
    id: str
    prices: Prices
    context_window: int
    max_tokens: int
    # With a subscription, nobody is billed these prices.
    subscription: bool = False
    # None if its calls cannot pass the gateway.
    route: Route | None = None
    # The level of thinking that the host would start it on.
    thinking: str = "off"

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.id}"


@dataclass(frozen=True)
class Endpoint:
    """How an agent reaches its model, which is usually through the gateway."""

    url: str
    token: str
    # Takes the socket that listens in the agent's own network, if it has one.
    listen_on: Callable[[socket.socket], None] | None = None


@dataclass(frozen=True)
class Invocation:
    model: str
    prompt: str
    tools: Sequence[str]
    # Only an editor has one. With it, the host must load no harness at all; without, only the workspace's.
    system_prompt: str | None = None


@dataclass(frozen=True)
class Launch:
    """A program to run in a box. Besides the box and the toolchain, it sees only what it `reads` and `writes`.

    In a sandbox it can write to the box's working folder, unless `reads` names that.
    """

    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    stdin: bytes = b""
    online: bool = False
    reads: Sequence[Path] = ()
    writes: Sequence[Path] = ()
    # Matches the temporary files in which the program collects the output of its own commands.
    spool: str | None = None


class Output(NamedTuple):
    # None if the program was killed, and then `errors` says why.
    exit_code: int | None
    text: str
    errors: str


class Shell(Protocol):
    """The environment of the user whose run this is."""

    @property
    def variables(self) -> Mapping[str, str]: ...
    @property
    def home(self) -> Path: ...
    @property
    def toolchain(self) -> Mapping[str, str]: ...
    def absolute(self, path: str) -> Path: ...
    def agent_folder(self, layout: Layout) -> Path: ...
    def matching(self, names: re.Pattern[str]) -> dict[str, str]: ...


def no_proxy(shell: Shell) -> str:
    """The hosts that an agent reaches without a proxy: the user's, and the gateway."""
    stated = shell.variables.get("no_proxy") or shell.variables.get("NO_PROXY")
    return stated if stated == "*" else ",".join(filter(None, [stated, "127.0.0.1"]))


class Box(Protocol):
    """Where an agent runs. It works under `work`, and a host may make folders of its own under `root`."""

    root: Path
    work: Path
    sandboxed: bool

    def inside(self, path: Path) -> str:
        """The path under which the agent sees one of the box's folders, or one of the worker's."""


def agent_folder_in(box: Box) -> Path:
    """The host's own folder. It is outside the home, where `setup` could have left a link to write through."""
    (folder := box.root / "agent").mkdir(mode=0o700, exist_ok=True)
    return folder


class Worker(Protocol):
    """The worker, during one attempt at a step."""

    shell: Shell
    # Tells one user's shell from another's. It is None on a shared worker, whose runs all use its own.
    shell_id: str | None
    is_local: bool
    # `scratch` is deleted after the attempt. `cache` lasts, and no agent can write to it.
    scratch: Path
    cache: Path
    # The seconds that an agent may take.
    timeout: float
    # The command for a Python without packages, which every sandbox has.
    python: Sequence[str]
    fake_scenario: str | None

    def choice(self) -> ModelChoice: ...

    def thinking(self, model: str) -> str | None:
        """The level of thinking that the run has settled on for this model, if it has."""

    def run(self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, stdin: bytes = b"") -> Output:
        """Run a short program outside the sandbox."""

    def mask(self, *secrets: str | None, headers: Mapping[str, str] | None = None) -> None:
        """Keep these values, and those of the headers that hold secrets, out of all that the attempt stores."""

    def check_lease(self) -> None:
        """Raises if the attempt has to stop. Call it while waiting."""


class Login(Protocol):
    """`login.Login(worker)`: the host as the user has set it up."""

    def version(self) -> str:
        """Raises MissingProgram if the host cannot run."""

    def model(self, wanted: str | None) -> Model:
        """The model that a name stands for, or the default one. Raises if it cannot be called."""


class Launcher(Protocol):
    """`launch.Launcher(worker)`: how the host is started. It loads nothing of the user's or of a parent folder."""

    def agent(self, invocation: Invocation, box: Box, endpoint: Endpoint | None) -> Launch:
        """The agent, which prints the host's events. Without an `endpoint`, it calls its provider itself."""

    def load_check(self, box: Box, endpoint: Endpoint, model: Model, *, extensions: bool) -> Launch:
        """The host on the box's harness, as in a probe, with a trivial prompt.

        It prints its listing, and asks the endpoint for a stream from the made-up `model`. The path under the endpoint
        chooses the dialect: `/chat/completions`, `/responses` or `/v1/messages`, with any query. The token goes in
        `Authorization: Bearer` or in `x-api-key`. The first such request is the one that is checked.
        `extensions` says whether the project's own are loaded.
        """

    def loading_settings(self) -> Mapping[str, object]:
        """All that a load check takes from the user's own set-up. A check is reused only while this stays the same."""
        return {}


class Loading(host_files.Collector, expectations.Predictor, Protocol):
    """`loading.LOADING`: what decides which of a project's files the host loads, and how it says what it has loaded."""

    def is_carried(self, path: str) -> bool:
        """Whether a workspace gets a host file that its snapshot lacks. Source code could give a solution away."""

    def has_extensions(self, project: Path) -> bool:
        """Whether the host would run code of the project's, besides the harness's middleware."""

    def model_choice(self, locate: Callable[[str], Path | None]) -> ModelChoice:
        """`locate` finds a file of the project, or returns None for one that must not be read."""

    def trusts(self, project: Path, agent_folder: Path) -> bool:
        """Whether the user's host heeds the settings in this folder."""

    def is_inert(self, path: str) -> bool:
        """Whether the host can read this file without running anything that it holds or names."""

    def list_only(self, folder: Path, repository: Path) -> Launch:
        """The arguments and variables with which the host prints its listing and ends, without calling a model.

        `folder` is empty, and takes the place of the user's agent folder. The host starts in `repository` or below.
        """

    def listing(self, output: bytes) -> Listing | None:
        """None while the output does not hold one."""


class Npm(Protocol):
    """Fetches programs into the user's cache."""

    def node(self) -> Path:
        """The folder with Node, ripgrep and fd."""

    def install(self, name: str, version: str, *arguments: str) -> Path:
        """The folder in which `npm install` has run with these arguments."""


@dataclass(frozen=True)
class Extension:
    """The file that gives the host a `/rsi` command."""

    # From the user's agent folder.
    path: str
    # Every copy that rsi has written holds this.
    mark: bytes
    # Its content, for the command that runs rsi.
    content: Callable[[Sequence[str]], bytes]


@dataclass(frozen=True)
class Install:
    """`install.INSTALL`: the host's program, and how a machine gets it."""

    program: str
    oldest: tuple[int, ...]
    # For messages: the command that installs it, and what else it needs.
    command: str
    runtime: str
    # Fetches the pinned version, and returns the folders to put first on PATH.
    fetch: Callable[[Npm], Iterable[Path]]
    # Fills an agent folder so that the host has this one chat-completions model. Returns the variables that select it.
    configure: Callable[[Path, Model, Endpoint], dict[str, str]]
    extension: Extension | None = None
    # The variables from which it takes the keys of the usual providers. A CI workflow passes secrets in them.
    keys: tuple[str, ...] = ()

    @property
    def variable(self) -> str:
        return f"PI_RSI_{self.program.upper()}_BIN"

    def wanted(self, variables: Mapping[str, str]) -> str:
        return variables.get(self.variable) or self.program

    def locate(self, shell: Shell) -> str:
        wanted, named = self.wanted(shell.variables), shell.variables.get(self.variable)
        wanted = str(shell.absolute(wanted)) if os.sep in wanted else wanted
        if found := shutil.which(wanted, path=shell.toolchain["PATH"]):
            return found
        name, variable = self.program, self.variable
        problem = f"{variable} names {named}, which is not a program" if named else f"{name} is not on PATH"
        raise MissingProgram(f"{problem}. Install {name} with `{self.command}`, or point {variable} at it.")

    def identity(self, shell: Shell) -> tuple[str, int, str]:
        """It changes when the program is replaced, or when PATH may lead it to another runtime."""
        binary = self.locate(shell)
        return binary, os.stat(binary).st_ctime_ns, shell.toolchain["PATH"]

    def describe(self, binary: str, asked: Output) -> str:
        """`asked` is the program's answer to `--version`. Raises MissingProgram if rsi cannot use the program."""
        if asked.exit_code != 0:
            said = one_line(asked.errors[-400:], 400)
            raise MissingProgram(f"{binary} does not start. It needs {self.runtime}. It said: {said}")
        version = found[0] if (found := re.search(r"\d+\.\d\S*", asked.text)) else one_line(asked.text, 40)
        if self.is_too_old(version):
            oldest = ".".join(map(str, self.oldest))
            raise MissingProgram(
                f"{self.program} {version} is too old: rsi needs {oldest} or later. Run `{self.command}`."
            )
        return f"{self.program} {version} at {binary}"

    def is_too_old(self, version: str) -> bool:
        return tuple(map(int, re.findall(r"\d+", version))) < self.oldest
