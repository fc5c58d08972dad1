"""The lines of a session file, in every version of Codex. Fields that nothing needs are never decoded."""

from typing import Any

from msgspec import Struct, field


class Item(Struct, gc=False):
    """Something that Codex has finished: a message, a command, a patch or a call of an MCP server."""

    type: str = ""
    id: Any = ""
    content: Any = None
    status: Any = None
    command: Any = None
    cwd: Any = None
    process_id: Any = None
    aggregated_output: Any = None
    exit_code: int | None = None
    duration: Any = None
    changes: Any = None
    stderr: Any = None
    server: Any = None
    tool: Any = None
    arguments: Any = None
    result: Any = None
    error: Any = None


class Payload(Struct, gc=False):
    type: str = ""
    role: Any = None
    content: Any = None
    message: Any = None
    call_id: str | None = None
    name: str | None = None
    namespace: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    result: Any = None
    item: Item | None = None
    started_at_ms: float | None = None
    cwd: Any = None
    turn_id: Any = None
    usage: Any = None
    info: Any = None


class Line(Struct, gc=False):
    type: str
    timestamp: str = ""
    ordinal: int | None = None
    payload: Payload = field(default_factory=Payload)

    @property
    def kind(self) -> str:
        payload = self.payload
        if self.type not in ("response_item", "event_msg"):
            return self.type
        return f"item/{payload.item.type}" if payload.item else f"{self.type}/{payload.type}"


def _kinds(prefix: str, names: str) -> set[str]:
    return {prefix + name for name in names.split()}


# These kinds hold settings, or repeat what other lines say.
UNNEEDED = frozenset(
    _kinds(
        "",
        """session_meta compacted world_state inter_agent_communication inter_agent_communication_metadata
        retained_context security_risk_score realtime_item dynamic_tools_updated""",
    )
    | _kinds(
        "response_item/",
        """agent_message ghost_snapshot compaction compaction_summary context_compaction tool_search_output
        additional_tools configuration_update""",
    )
    | _kinds(
        "event_msg/",
        """task_started turn_started agent_message agent_reasoning agent_reasoning_raw_content context_compacted
        entered_review_mode exited_review_mode thread_rolled_back thread_name_updated thread_goal_updated
        thread_settings_applied undo_completed error guardian_assessment exec_command_end patch_apply_end
        web_search_end image_generation_end view_image_tool_call sub_agent_activity collab_agent_spawn_end
        collab_agent_interaction_end collab_waiting_end collab_close_end collab_resume_end
        dynamic_tool_call_request dynamic_tool_call_response""",
    )
    | _kinds(
        "item/",
        """AgentMessage Reasoning Plan HookPrompt ContextCompaction WebSearch ImageView ImageGeneration Extension
        Sleep DynamicToolCall FunctionCallOutput CollabAgentToolCall SubAgentActivity EnteredReviewMode
        ExitedReviewMode""",
    )
)
