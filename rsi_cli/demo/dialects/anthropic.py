"""Anthropic messages."""

from dataclasses import replace

from rsi_cli.demo.billing import Usage
from rsi_cli.demo.dialects.wire import billed, conversation, event, new_id, text_events, text_of
from rsi_cli.demo.messages import Json, Reply, Request, Turn

BASE, PATH = "", "/v1/messages"


def read(body: Json) -> Request:
    messages = body["messages"]
    blocks = [block for each in messages if isinstance(each["content"], list) for block in each["content"]]
    calls = {block["id"]: block for block in blocks if block["type"] == "tool_use"}
    results = [(calls[each["tool_use_id"]], each.get("content")) for each in blocks if "tool_use_id" in each]
    return replace(
        conversation(messages, text_of(body.get("system"))),
        turns=[Turn(call["name"], call["input"], text_of(out)) for call, out in results],
        tools=[tool["name"] for tool in body.get("tools", ())],
        max_tokens=body["max_tokens"],
    )


def stream(model: str, reply: Reply, usage: Usage) -> tuple[list[str], list[str]]:
    # Input is reported at the start and output at the end. Clients need both objects, even if empty.
    opening = {"input_tokens": usage.input, "cache_read_input_tokens": usage.cached, "output_tokens": 0}
    closing = {"output_tokens": usage.output} | billed(reply)
    if not reply.usage:
        opening = closing = {}

    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": model, "content": []}
    content = [event("message_start", message={**message, "usage": opening})]
    for index, (block, deltas) in enumerate(_blocks(reply)):
        content += [
            event("content_block_start", index=index, content_block=block),
            *deltas,
            event("content_block_stop", index=index),
        ]
    reason = "max_tokens" if reply.cut else "tool_use" if reply.calls else "end_turn"
    return content, [
        event("message_delta", delta={"stop_reason": reason}, usage=closing),
        event("message_stop"),
    ]


def error(code: str, message: str) -> str:
    return event("error", error={"type": code, "message": message})


def _blocks(reply: Reply) -> list[tuple[Json, list[str]]]:
    """Each block as it opens, with the events that fill it."""
    blocks: list[tuple[Json, list[str]]] = []

    def delta(**fields: str) -> str:
        return event("content_block_delta", index=len(blocks), delta=fields)

    if reply.text:
        deltas = text_events(reply, lambda text: delta(type="text_delta", text=text))
        blocks.append(({"type": "text", "text": ""}, deltas))
    for call in reply.calls:
        block = {"type": "tool_use", "id": new_id("toolu"), "name": call.name, "input": {}}
        blocks.append((block, [delta(type="input_json_delta", partial_json=call.arguments)]))
    return blocks
