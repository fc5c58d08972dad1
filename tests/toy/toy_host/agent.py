#!/usr/bin/env python3
"""The toy agent. It asks its model once, and runs a reply that begins with `$ ` as a command."""

import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path


def emit(kind, **fields):
    print(json.dumps({"type": kind, **fields}), flush=True)


def ask(model, system, prompt):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
    request = urllib.request.Request(
        f"{os.environ['TOY_URL']}/chat/completions",
        json.dumps({"model": model, "messages": messages, "stream": True}).encode(),
        {"Authorization": f"Bearer {os.environ['TOY_KEY']}", "Content-Type": "application/json"},
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        chunks = [json.loads(line[6:]) for line in reply if line.startswith(b"data: {")]
    return "".join(choice["delta"].get("content") or "" for chunk in chunks for choice in chunk["choices"])


def main(model, system=None):
    skills = sorted(Path().glob(".toy/skills/*/SKILL.md"))
    harness = "\n".join(path.read_text() for path in (Path("TOY.md"), *skills) if path.exists())
    emit("loaded", skills={path.parent.name: str(path) for path in skills}, prompt=harness)
    if model == "--list":
        return
    text = ask(model, system or harness, sys.stdin.read())
    if text.startswith("$ "):
        done = subprocess.run(text[2:], shell=True, capture_output=True, text=True, check=False)
        emit("ran", command=text[2:], output=done.stdout + done.stderr, code=done.returncode)
    emit("finished", text=text)


if __name__ == "__main__":
    main(*sys.argv[1:])
