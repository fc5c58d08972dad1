"""OpenAI responses."""

import json

from rsi_cli.demo.billing import Usage
from rsi_cli.demo.dialects.wire import billed, event, new_id, said_by, text_events, text_of
from rsi_cli.demo.messages import Call, Json, Reply, Request, Turn

BASE, PATH = "/v1", "/responses"


def read(body: Json) -> Request:
    items = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
    calls = {item["call_id"]: item for item in items if item.get("type") == "function_call"}
    results = [
        (calls[item["call_id"]], item["output"])
        for item in items
        if item.get("type") == "function_call_output"
    ]
    return Request(
        system="\n".join(filter(None, [body.get("instructions"), *said_by(items, "system", "developer")])),
        prompt=next(iter(said_by(items, "user")), ""),
        turns=[Turn(call["name"], json.loads(call["arguments"]), text_of(out)) for call, out in results],
        tools=[tool["name"] for tool in body.get("tools", ())],
        max_tokens=body.get("max_output_tokens"),
    )


def stream(model: str, reply: Reply, usage: Usage) -> tuple[list[str], list[str]]:
    response: Json = {"id": new_id("resp"), "object": "response", "model": model}
    items = ([_message(reply.text)] if reply.text else []) + [_function_call(call) for call in reply.calls]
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


def _function_call(call: Call) -> Json:
    ids = {"id": new_id("fc"), "call_id": new_id("call")}
    return {"type": "function_call", **ids, "name": call.name, "arguments": call.arguments}


def _item_events(index: int, item: Json, reply: Reply) -> list[str]:
    where = {"output_index": index, "item_id": item["id"]}
    if item["type"] == "message":
        empty: Json = item | {"content": []}
        deltas = text_events(
            reply, lambda text: event("response.output_text.delta", **where, content_index=0, delta=text)
        )
    else:
        empty = item | {"arguments": ""}
        deltas = [event("response.function_call_arguments.delta", **where, delta=item["arguments"])]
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
