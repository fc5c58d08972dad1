"""oh-my-pi as a host."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from rsi_core.harness.loading import listing
from rsi_core.harness.loading.omp_quiet import NO_EXTRAS, OFFLINE, QUIET, offline
from rsi_core.settings.schema import TOOLS
from rsi_worker.hosts import agent_folder
from rsi_worker.hosts.account import Connection
from rsi_worker.hosts.omp_account import NO_HARNESS, SOURCES, OmpAccount
from rsi_worker.hosts.omp_choice import LOCAL_SERVERS
from rsi_worker.hosts.protocol import Door, Invocation, Model
from rsi_worker.process.processes import Program
from rsi_worker.runtime.job import Job
from rsi_worker.sandbox.box import Box

_EDITOR = Path(__file__).with_name("omp_editor.js")
# Settings name tools as pi does. omp's `read` lists a folder.
_TOOLS = {"find": "glob", "ls": "read"}
_ROLES = ("default", "smol", "slow", "vision", "plan", "commit", "tiny", "task", "advisor")
# How to reach a provider, which is said anew, and what would lead to another model or address.
_NOT_COPIED = {
    *("apiKey", "baseUrl", "headers", "authHeader", "discovery", "transport"),
    *("remoteCompaction", "compactionModel", "contextPromotionTarget"),
}
_DEFINING = ("id", "name", "api", "reasoning", "input", "contextWindow", "maxTokens")


class Omp:
    def __init__(self, job: Job) -> None:
        self._account = OmpAccount(job)

    def version(self) -> str:
        return self._account.version()

    def model(self, wanted: str | None) -> Model:
        return self._account.connect(wanted).model

    def program(self, invocation: Invocation, box: Box, door: Door | None) -> Program:
        account = self._account
        connection, thinking = account.for_agent(invocation.model)
        model = connection.model
        models = {"providers": {model.provider: _entry(account.entry(model.provider), connection, door)}}
        config = {
            "retry": (account.read("config").get("retry") or {}) | {"modelFallback": False},
            "defaultThinkingLevel": thinking,
        }
        return self._start(invocation, model, box, door, models, config)

    def rehearsal(self, box: Box, door: Door, model: Model, *, extensions: bool) -> Program:
        models, config = (
            agent_folder.stand_in(door, model),
            {"retry": {"enabled": False}, **listing.OMP_SETTINGS},
        )
        flags = agent_folder.rehearsal_flags(extensions)
        return self._start(agent_folder.REHEARSAL, model, box, door, models, config, flags)

    def _start(
        self,
        invocation: Invocation,
        model: Model,
        box: Box,
        door: Door | None,
        models: Mapping[str, object],
        config: Mapping[str, object],
        flags: Sequence[str] = (),
    ) -> Program:
        account, folder = self._account, agent_folder.of(box)
        unused = [name for name in LOCAL_SERVERS if name != model.provider]
        overlay = {**_overlay(model, door), **config}
        tools = [_TOOLS.get(name, name) for name in invocation.tools]
        argv = [account.binary, "--print", "--mode", "json", *NO_EXTRAS, "--model", model.name]
        argv += ["--config", box.inside(folder / "overlay.yml"), *flags]
        env = {"PI_CODING_AGENT_DIR": box.inside(folder)}
        if door:
            origin = "{0.scheme}://{0.netloc}".format(urlsplit(door.url))
            env |= offline() | {"RSI_ONLY_ORIGIN": origin, "no_proxy": account.no_proxy}
        else:
            env |= account.ambient(model.provider)
        if invocation.system_prompt:
            argv += [*NO_HARNESS, "--extension", str(_EDITOR), "--extension", str(agent_folder.OWN_FOLDER)]
            env["RSI_SYSTEM_PROMPT"] = invocation.system_prompt
            overlay["disabledProviders"] = [*unused, *SOURCES]
        elif list(invocation.tools) == TOOLS:
            # Without it, omp passes over the project's subagents.
            tools.append("task")
        argv += ["--tools", ",".join(dict.fromkeys(tools))] if tools else ["--no-tools"]
        files = {"models.yml": models, "config.yml": {"disabledProviders": unused}, "overlay.yml": overlay}
        agent_folder.write(box, files)
        return box.program(
            argv,
            env,
            stdin=invocation.prompt.encode(),
            online=door is None,
            writes=[folder],
            reads=[OFFLINE, _EDITOR, *agent_folder.EXTENSIONS, *agent_folder.named_files(env)],
        )


def _overlay(model: Model, door: Door | None) -> dict[str, object]:
    """The settings that the project's own cannot change."""
    overlay: dict[str, object] = {
        **QUIET,
        "modelRoles": dict.fromkeys(_ROLES, model.name),
        "contextPromotion": {"enabled": False},
        # Work in the background would go on after the answer, unseen.
        "async": {"enabled": False},
        "bash": {"autoBackground": {"enabled": False}},
        "fetch": {"enabled": False},
    }
    if door:
        # A call may wait in the gateway for any length of time.
        patient = {"streamFirstEventTimeoutSeconds": 0, "streamIdleTimeoutSeconds": 0}
        overlay["providers"] = {**patient, "openaiWebsockets": "off"}
        # The gateway cannot bound the cost of compacting at the provider.
        overlay["compaction"] = {"methodOrder": ["handoff", "shake", "soft"]}
    return overlay


def _entry(stated: dict[str, Any], connection: Connection, door: Door | None) -> dict[str, Any]:
    """The user's entry for the provider, with this one model."""
    model, definition = connection.model, connection.definition
    entry: dict[str, Any] = agent_folder.rewritten(stated, _NOT_COPIED)
    entry["models"] = [each for each in entry.get("models", []) if each["id"] == model.id]
    if not entry["models"] and (door or connection.key):
        # It may be one that omp has discovered, and cannot discover again.
        entry["models"] = [{key: definition[key] for key in _DEFINING if key in definition}]
        entry["auth"] = "oauth" if model.subscription else "apiKey"
    if entry.get("auth") == "none" and door:
        entry["auth"] = "apiKey"
    cost = model.prices.model_dump(include={"input", "output", "cache_read", "cache_write"})
    entry["modelOverrides"] = {model.id: entry.get("modelOverrides", {}).get(model.id, {}) | {"cost": cost}}
    if door:
        return entry | {"baseUrl": door.url, "apiKey": door.token}
    reach = {"baseUrl": definition["baseUrl"], "apiKey": connection.key, "headers": definition["headers"]}
    return entry | {name: value for name, value in reach.items() if value}
