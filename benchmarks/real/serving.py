"""An open model from Hugging Face, served on loopback by llama.cpp."""

import sys
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.real import install
from rsi_cli.tools import cache
from tests.support.shared import Service, free_port

DEFAULT = "HuggingFaceTB/SmolLM3-3B"
CONTEXT = 16_384
# Other models use the chat template that comes with them.
_TEMPLATES = {DEFAULT: Path(__file__).with_name("smollm3.jinja")}


def fetch(repository: str) -> tuple[Path, Path]:
    """The server's program and the model's file, both made once and kept in rsi's cache."""
    installer = [sys.executable, "-P", install.__file__]
    llama = cache.installed(
        f"llama.cpp-{install.LLAMA_CPP_PYTHON}", "llama.cpp, and compiling it", [*installer, "llama.cpp"]
    )
    model = cache.installed(
        f"model-{repository.replace('/', '--')}",
        f"{repository} from Hugging Face, and converting it",
        [*installer, "model", str(llama), repository],
    )
    return llama / "build/bin/llama-server", model / "model.gguf"


@contextmanager
def served(repository: str, folder: Path) -> Iterator[str]:
    """The address of the server's OpenAI API."""
    program, model = fetch(repository)
    url = f"http://127.0.0.1:{(port := free_port())}"
    argv = [program, "--model", model, "--alias", repository, "--offline", "--ctx-size", CONTEXT]
    argv += ["--host", "127.0.0.1", "--port", port, "--temp", 0.3]
    # With these, each call starts from the most similar of all earlier prompts, and not just from the last one.
    argv += ["--parallel", 1, "--slot-prompt-similarity", 0]
    if template := _TEMPLATES.get(repository):
        argv += ["--chat-template-file", template]

    def healthy(_service: Service) -> bool:
        with (
            suppress(OSError),
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/health"),
        ):
            return True
        return False

    server = Service(argv, {"HOME": str(folder)}, folder / "llama-server.log", healthy).start()
    try:
        server.ready()
        yield f"{url}/v1"
    finally:
        server.kill()
