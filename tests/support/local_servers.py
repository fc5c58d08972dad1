"""The scripted model behind the lists of models that local servers and proxies publish."""

import json
import time

from rsi_cli.demo.server import ModelServer

# What omp uses for a server that needs no key.
KEYLESS = "N/A"


def openai_list(**owners):
    data = [{"id": name, "object": "model", "owned_by": owner} for name, owner in owners.items()]
    return {"/v1/models": {"object": "list", "data": data}}


def llama_cpp(name):
    return openai_list(**{name: "llamacpp"})


def llama_router(name):
    """`llama-server` without a model of its own, which is what pi's built-in provider needs."""
    entry = {"id": name, "owned_by": "llamacpp", "status": {"value": "loaded"}, "meta": {"n_ctx": 65536}}
    return {"/models": {"data": [entry]}, "/props": {"chat_template": ""}}


def vllm(name):
    return openai_list(**{name: "vllm"})


def litellm(name):
    return openai_list(**{name: "openai"})


def ollama(name, **fields):
    entry = {"name": name, "model": name, "size": 4683087561, "details": {"format": "gguf"}, **fields}
    return openai_list(**{name: "library"}) | {"/api/tags": {"models": [entry]}}


def lm_studio(name):
    entry = {"id": name, "object": "model", "type": "llm", "compatibility_type": "gguf", "state": "loaded"}
    return openai_list(**{name: "organization_owner"}) | {"/api/v0/models": {"data": [entry]}}


class LocalServer(ModelServer):
    """Answers a GET from `pages`, if it carries the key. `software` is the reply's Server header.

    The first request for each path in `slow` is answered a second late.
    """

    def __init__(self, pages, software="uvicorn", slow=(), **options):
        super().__init__(**options)
        self.pages, self.software, self.asked = pages, software, []
        self.slow = slow

    def __enter__(self):
        super().__enter__()
        owner = self

        class Handler(self._listener.RequestHandlerClass):
            def version_string(self):
                return owner.software

            def do_GET(self):  # noqa: N802
                path = self.path.partition("?")[0]
                owner.asked.append(path)
                if path in owner.slow and owner.asked.count(path) == 1:
                    time.sleep(1)
                allowed = owner.key in (
                    KEYLESS,
                    self.headers.get("Authorization", "").removeprefix("Bearer "),
                )
                status = 401 if not allowed else 200 if path in owner.pages else 404
                page = owner.pages[path] if status == 200 else {"error": "refused"}
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(page if isinstance(page, bytes) else json.dumps(page).encode())

        self._listener.RequestHandlerClass = Handler
        return self
