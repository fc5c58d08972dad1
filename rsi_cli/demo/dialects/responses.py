"""OpenAI responses."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rsi_cli.demo.billing import Usage
from rsi_cli.demo.dialects.wire import billed, conversation, event, new_id, text_events, text_of
from rsi_cli.demo.messages import Call, Json, Reply, Request, Turn

BASE, PATH = "/v1", "/responses"
_CALLS = ("function_call", "custom_tool_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")


def read(body: Json) -> Request:
    items = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
    # Some clients offer their tools in an item of the input.
    offered = [tool for holder in (body, *items) for tool in holder.get("tools") or ()]
    calls = {item["call_id"]: item for item in items if item.get("type") in _CALLS}
    results = [(calls[item["call_id"]], item["output"]) for item in items if item.get("type") in _RESULTS]
    return replace(
        conversation([item for item in items if "tools" not in item], body.get("instructions") or ""),
        turns=[Turn(call["name"], _args(call), text_of(out)) for call, out in results],
        tools=list(_names(offered)),
        max_tokens=body.get("max_output_tokens"),
    )


def _args(call: Json) -> Json | str:
    args: Json | str = call["input"] if "input" in call else json.loads(call["arguments"])
    return args


def _names(tools: Iterable[Json]) -> Iterator[str]:
    for tool in tools:
        if tool["type"] == "namespace":
            yield from _names(tool["tools"])
        else:
            yield tool.get("name") or tool["type"]


def stream(model: str, reply: Reply, usage: Usage) -> tuple[list[str], list[str]]:
    response: Json = {"id": new_id("resp"), "object": "response", "model": model}
    items = ([_message(reply.text)] if reply.text else []) + [_tool_call(call) for call in reply.calls]
    content = [event("response.created", response=response | {"status": "in_progress", "output": []})]
    for index, item in enumerate(items):
        content += _item_events(index, item, reply)

    status = "incomplete" if reply.cut else "completed"
    response |= {"status": status, "output": items}
    if reply.cut:
        response["incomplete_details"] = {"reason": "max_output_tokens"}
    if reply.usage:
        response["usage"] = _usage(usage) | billed(reply)
    return content, [event(f"response.{status}", response=response)]


def error(code: str, message: str) -> str:
    failed = {"status": "failed", "error": {"code": code, "message": message}, "usage": None}
    return event("error", code=code, message=message) + event("response.failed", response=failed)


def _message(text: str) -> Json:
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": new_id("msg"), "role": "assistant", "content": content}


def _tool_call(call: Call) -> Json:
    kind, field = (
        ("custom_tool_call", "input") if isinstance(call.args, str) else ("function_call", "arguments")
    )
    item = {"type": kind, "id": new_id("fc"), "call_id": new_id("call"), "status": "completed"}
    return (
        item
        | {"name": call.name, field: call.arguments}
        | ({"namespace": call.namespace} if call.namespace else {})
    )


def _item_events(index: int, item: Json, reply: Reply) -> list[str]:
    where = {"output_index": index, "item_id": item["id"]}
    if item["type"] == "message":
        empty: Json = item | {"content": []}
        deltas = text_events(
            reply, lambda text: event("response.output_text.delta", **where, content_index=0, delta=text)
        )
    else:
        field = "input" if "input" in item else "arguments"
        empty = item | {field: "", "status": "in_progress"}
        deltas = [event(f"response.{item['type']}_{field}.delta", **where, delta=item[field])]
    return [
        event("response.output_item.added", output_index=index, item=empty),
        *deltas,
        event("response.output_item.done", output_index=index, item=item),
    ]


def _usage(usage: Usage) -> Json:
    return {
        "input_tokens": usage.input + usage.cached,
        "input_tokens_details": {"cached_tokens": usage.cached},
        "output_tokens": usage.output,
        "total_tokens": usage.input + usage.cached + usage.output,
    }
