"""What the contract test has to know of each host, beyond its layout and its `scripting` module."""

import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from rsi_cli.demo.messages import Call, Reply
from rsi_hosts.codex.events import following
from rsi_hosts.protocol import Launch


@dataclass(frozen=True)
class HostScript:
    # How its user starts it on a prompt, so that it prints its events and records a session.
    command: str
    editor_tools: set[str]
    # What it prints for `--version`, in a release that rsi does not take.
    old_version: str
    # Leaves the user with a login that rsi cannot use. Returns what the message must name as the fix.
    spoil_login: Callable[[object], str]
    # The calls that have the subagent `counter` work, and wait for it.
    delegate: Sequence[Call] = ()
    # Files of other agents that the host loads too.
    also_loads: dict[str, str] = field(default_factory=dict)
    # Whether it lists skills by their names alone, unless the user says otherwise.
    hides_descriptions: bool = False
    # Adds to the command what rsi needs for the host to print all of its events.
    wrap: Callable[[object, Sequence[str]], Sequence[str]] = lambda _user, command: command


def in_turn(request, calls):
    return Reply(calls=[calls[done]]) if (done := len(request.turns)) < len(calls) else Reply("Done.")


def _no_model(user):
    user.models()
    return "key"


def _claude_subscription(user):
    del user.env["ANTHROPIC_API_KEY"]
    login = {
        "claudeAiOauth": {"accessToken": "made-up", "refreshToken": "made-up", "subscriptionType": "max"}
    }
    (user.agent / ".credentials.json").write_text(json.dumps(login))
    return "ANTHROPIC_API_KEY"


def _codex_subscription(user):
    (user.agent / "config.toml").write_text(f'model = "{user.model_id}"\n')
    login = {"auth_mode": "chatgpt", "tokens": {"access_token": "made-up", "refresh_token": "made-up"}}
    (user.agent / "auth.json").write_text(json.dumps(login))
    return "API key"


SCRIPTS = {
    "pi": HostScript(
        command="pi --model local/model --offline --approve --no-mcp --print --mode json",
        editor_tools={"read", "grep", "find", "ls"},
        old_version="1.9.0",
        spoil_login=_no_model,
    ),
    "omp": HostScript(
        command="omp --model local/model --no-title --no-lsp --print --mode json",
        editor_tools={"read", "grep", "glob"},
        old_version="omp/18.1.0",
        spoil_login=_no_model,
        delegate=[
            Call(
                "task",
                {"context": "Prices.", "tasks": [{"name": "Count", "agent": "counter", "task": "Count."}]},
            )
        ],
        also_loads={
            ".claude/skills/other/SKILL.md": "---\ndescription: {mark}\n---\n\nDo it.\n",
            ".cursor/rules/other.mdc": "---\nalwaysApply: true\n---\n{mark}\n",
        },
    ),
    "claude": HostScript(
        command="claude --print --output-format stream-json --verbose --dangerously-skip-permissions",
        editor_tools={"Read", "Grep", "Glob"},
        old_version="2.0.55 (Claude Code)",
        spoil_login=_claude_subscription,
        delegate=[Call("Agent", {"description": "Count", "prompt": "Count.", "subagent_type": "counter"})],
    ),
    "codex": HostScript(
        command="codex exec --json --dangerously-bypass-approvals-and-sandbox",
        editor_tools={"exec", "wait", "send_message_to_user_async"},
        old_version="codex-cli 0.104.0",
        spoil_login=_codex_subscription,
        delegate=[
            Call(
                "spawn_agent",
                {"task_name": "count", "message": "Count.", "agent_type": "counter", "fork_turns": "none"},
                "collaboration",
            ),
            Call("wait_agent", {"timeout_ms": 120_000}, "collaboration"),
        ],
        hides_descriptions=True,
        wrap=lambda user, command: following(Launch(command), [sys.executable], user.agent).argv,
    ),
}
