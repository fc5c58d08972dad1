"""A model that costs nothing: it keeps what it is sent, and answers with one word, in the dialect of the path.

It can first call tools, in the one dialect of the hosts that load rules late.
"""

import json
import socket
import threading
from collections.abc import Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

from rsi_core.limits import MAX_TRANSCRIPT_BYTES
from rsi_core.metering.calls import ANTHROPIC, CHAT, PATHS, RESPONSES
from rsi_core.text import strings_in
from rsi_hosts.scripting import Call
from rsi_worker.gateway.downstream import open_endpoint

_WORD = "Ready."
_CALL = "toolu_stub"


def _event(kind: str, **fields: object) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def _chat() -> str:
    choice = {"index": 0, "delta": {"role": "assistant", "content": _WORD}, "finish_reason": "stop"}
    return f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n"


def _responses() -> str:
    content = [{"type": "output_text", "text": _WORD, "annotations": []}]
    item = {"type": "message", "id": "msg_stub", "role": "assistant", "content": content}
    usage = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}
    response = {"id": "resp_stub", "status": "completed", "output": [item], "usage": usage}
    return (
        _event("response.created", response={"id": "resp_stub", "status": "in_progress", "output": []})
        + _event("response.output_item.added", output_index=0, item=item | {"content": []})
        + _event("response.output_item.done", output_index=0, item=item)
        + _event("response.completed", response=response)
    )


def _anthropic(calls: Sequence[Call] = ()) -> str:
    usage = {"input_tokens": 0, "output_tokens": 0}
    message = {"id": f"msg_stub{len(calls)}", "type": "message", "role": "assistant", "model": "stub"}
    blocks: list[tuple[object, object]] = [
        (
            {"type": "tool_use", "id": f"{_CALL}{number}", "name": call.name, "input": {}},
            {"type": "input_json_delta", "partial_json": call.arguments},
        )
        for number, call in enumerate(calls)
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": _WORD})]
    content = "".join(
        _event("content_block_start", index=index, content_block=block)
        + _event("content_block_delta", index=index, delta=delta)
        + _event("content_block_stop", index=index)
        for index, (block, delta) in enumerate(blocks)
    )
    return (
        _event("message_start", message={**message, "content": [], "usage": usage})
        + content
        + _event("message_delta", delta={"stop_reason": "tool_use" if calls else "end_turn"}, usage=usage)
        + _event("message_stop")
    )


_REPLIES = {PATHS[CHAT]: _chat(), PATHS[RESPONSES]: _responses(), PATHS[ANTHROPIC]: _anthropic()}


class StubModel(HTTPServer):
    def __init__(self, *, isolated: bool, calls: Sequence[Call] = ()) -> None:
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        # The first request, and then the one that holds the results of the `calls`.
        self.sent: list[str] = []
        self.calls = calls
        self._thread = threading.Thread(target=self.serve_forever, args=[0.05], daemon=True)
        self.endpoint = open_endpoint(self._listen_on, isolated=isolated)

    def _listen_on(self, listener: socket.socket) -> None:
        self.socket.close()
        self.socket = listener
        self._thread.start()

    def server_close(self) -> None:
        if self._thread.is_alive():
            self.shutdown()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    server: StubModel
    timeout = 10

    def do_POST(self) -> None:
        stub = self.server
        with suppress(ValueError, RecursionError, OSError):
            size = int(self.headers.get("Content-Length", ""))
            body = self.rfile.read(max(0, min(size, MAX_TRANSCRIPT_BYTES)))
            path = urlsplit(self.path).path
            reply = next((reply for end, reply in _REPLIES.items() if path.endswith(end)), None)
            if reply is None:
                self.send_error(404)
                return
            bearer = self.headers.get("Authorization", "").removeprefix("Bearer ")
            if stub.endpoint.token in (bearer, self.headers.get("x-api-key")):
                if not stub.sent and stub.calls and path.endswith(PATHS[ANTHROPIC]):
                    reply = _anthropic(stub.calls)
                if not stub.sent or (len(stub.sent) == 1 and _CALL.encode() in body):
                    stub.sent.append("\n".join(strings_in(json.loads(body))))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(reply.encode())

    def log_message(self, *_args: object) -> None:
        """Keep requests out of the worker's log."""
