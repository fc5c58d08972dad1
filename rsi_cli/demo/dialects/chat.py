"""OpenAI chat completions."""

import json
import time
from dataclasses import replace
from typing import Any

from rsi_cli.demo.billing import Usage
from rsi_cli.demo.dialects.wire import billed, conversation, new_id, text_events, text_of
from rsi_cli.demo.messages import Json, Reply, Request, Turn

BASE, PATH = "/v1", "/chat/completions"


def read(body: Json) -> Request:
    messages = body["messages"]
    calls = {call["id"]: call["function"] for each in messages for call in each.get("tool_calls") or ()}
    results = [(calls[each["tool_call_id"]], each["content"]) for each in messages if each["role"] == "tool"]
    return replace(
        conversation(messages),
        turns=[Turn(call["name"], json.loads(call["arguments"]), text_of(out)) for call, out in results],
        tools=[tool["function"]["name"] for tool in body.get("tools", ())],
        max_tokens=body.get("max_completion_tokens", body.get("max_tokens")),
    )


def stream(model: str, reply: Reply, usage: Usage) -> tuple[list[str], list[str]]:
    envelope = {"id": new_id("chatcmpl"), "object": "chat.completion.chunk", "created": int(time.time())}

    def chunk(**fields: Any) -> str:
        return f"data: {json.dumps({**envelope, 'model': model, **fields})}\n\n"

    def delta(finish: str | None = None, **fields: Any) -> str:
        return chunk(choices=[{"index": 0, "delta": fields, "finish_reason": finish}])

    content = text_events(reply, lambda text: delta(role="assistant", content=text))
    for index, call in enumerate(reply.calls):
        function = {"name": call.name, "arguments": call.arguments}
        content.append(
            delta(
                tool_calls=[{"index": index, "id": new_id("call"), "type": "function", "function": function}]
            )
        )
    ending = [delta("length" if reply.cut else "tool_calls" if reply.calls else "stop")]
    if reply.usage:
        ending.append(chunk(choices=[], usage=_usage(usage) | billed(reply)))
    return content, [*ending, "data: [DONE]\n\n"]


def error(code: str, message: str) -> str:
    return f"data: {json.dumps({'error': {'code': code, 'message': message}})}\n\n"


def _usage(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.input + usage.cached,
        "prompt_tokens_details": {"cached_tokens": usage.cached},
        "completion_tokens": usage.output,
        "total_tokens": usage.input + usage.cached + usage.output,
    }
