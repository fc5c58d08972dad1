"""Starting oh-my-pi as an agent."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from rsi_core.settings.schema import TOOLS
from rsi_hosts import protocol
from rsi_hosts.omp.choice import LOCAL_SERVERS
from rsi_hosts.omp.loading import LIST_SKILLS
from rsi_hosts.omp.login import NO_HARNESS, SOURCES, Login
from rsi_hosts.omp.quiet import NO_EXTRAS, OFFLINE, QUIET, offline
from rsi_hosts.pi_family import agent_folder
from rsi_hosts.pi_family.account import Connection
from rsi_hosts.pi_family.layout import AGENT_FOLDER_VARIABLE
from rsi_hosts.protocol import Box, Endpoint, Invocation, Launch, Model, Worker, agent_folder_in

_EDITOR = Path(__file__).with_name("editor.js")
# Settings name tools as pi does. omp's `read` lists a folder.
_TOOLS = {"find": "glob", "ls": "read"}
_ROLES = ("default", "smol", "slow", "vision", "plan", "commit", "tiny", "task", "advisor")
# The fields that say how to reach a provider, which rsi sets itself, and those that lead to another model.
_NOT_COPIED = {
    *("apiKey", "baseUrl", "headers", "authHeader", "discovery", "transport"),
    *("remoteCompaction", "compactionModel", "contextPromotionTarget"),
}
_DEFINING = ("id", "name", "api", "reasoning", "input", "contextWindow", "maxTokens")


class Launcher(protocol.Launcher):
    def __init__(self, worker: Worker) -> None:
        self._login = Login(worker)

    def agent(self, invocation: Invocation, box: Box, endpoint: Endpoint | None) -> Launch:
        login = self._login
        connection = login.for_agent(invocation.model)
        model = connection.model
        models = {"providers": {model.provider: _entry(login.entry(model.provider), connection, endpoint)}}
        config = {
            "retry": (login.read("config").get("retry") or {}) | {"modelFallback": False},
            "defaultThinkingLevel": model.thinking,
        }
        return self._start(invocation, model, box, endpoint, models, config)

    def load_check(self, box: Box, endpoint: Endpoint, model: Model, *, extensions: bool) -> Launch:
        models, config = agent_folder.one_model(model, endpoint), {"retry": {"enabled": False}, **LIST_SKILLS}
        flags = agent_folder.listing_flags(extensions)
        return self._start(agent_folder.trivial_task(model), model, box, endpoint, models, config, flags)

    def _start(
        self,
        invocation: Invocation,
        model: Model,
        box: Box,
        endpoint: Endpoint | None,
        models: Mapping[str, object],
        config: Mapping[str, object],
        flags: Sequence[str] = (),
    ) -> Launch:
        login, folder = self._login, agent_folder_in(box)
        unused = [name for name in LOCAL_SERVERS if name != model.provider]
        overlay = {**_overlay(model, endpoint), **config}
        tools = [_TOOLS.get(name, name) for name in invocation.tools]
        argv = [login.binary, "--print", "--mode", "json", *NO_EXTRAS, "--model", model.name]
        argv += ["--config", box.inside(folder / "overlay.yml"), *flags]
        env = {AGENT_FOLDER_VARIABLE: box.inside(folder)}
        if endpoint:
            origin = "{0.scheme}://{0.netloc}".format(urlsplit(endpoint.url))
            env |= offline() | {"RSI_ONLY_ORIGIN": origin, "no_proxy": login.no_proxy}
        else:
            env |= login.ambient(model.provider)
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
        return Launch(
            argv,
            env,
            stdin=invocation.prompt.encode(),
            online=endpoint is None,
            writes=[folder],
            reads=[OFFLINE, _EDITOR, *agent_folder.EXTENSIONS, *agent_folder.named_files(env)],
        )


def _overlay(model: Model, endpoint: Endpoint | None) -> dict[str, object]:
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
    if endpoint:
        # A call may wait in the gateway for any length of time.
        patient = {"streamFirstEventTimeoutSeconds": 0, "streamIdleTimeoutSeconds": 0}
        overlay["providers"] = {**patient, "openaiWebsockets": "off"}
        # The gateway cannot bound the cost of compacting at the provider.
        overlay["compaction"] = {"methodOrder": ["handoff", "shake", "soft"]}
    return overlay


def _entry(stated: dict[str, Any], connection: Connection, endpoint: Endpoint | None) -> dict[str, Any]:
    """The user's entry for the provider, with this one model."""
    model, definition = connection.model, connection.definition
    entry: dict[str, Any] = agent_folder.rewritten(stated, _NOT_COPIED)
    entry["models"] = [each for each in entry.get("models", []) if each["id"] == model.id]
    if not entry["models"] and (endpoint or connection.key):
        # It may be one that omp has discovered, and cannot discover again.
        entry["models"] = [{key: definition[key] for key in _DEFINING if key in definition}]
        entry["auth"] = "oauth" if model.subscription else "apiKey"
    if entry.get("auth") == "none" and endpoint:
        entry["auth"] = "apiKey"
    cost = model.prices.model_dump(include={"input", "output", "cache_read", "cache_write"})
    entry["modelOverrides"] = {model.id: entry.get("modelOverrides", {}).get(model.id, {}) | {"cost": cost}}
    if endpoint:
        return entry | {"baseUrl": endpoint.url, "apiKey": endpoint.token}
    reach = {"baseUrl": definition["baseUrl"], "apiKey": connection.key, "headers": definition["headers"]}
    return entry | {name: value for name, value in reach.items() if value}
