"""Rust, Go and the JVM, whose build tools each have one way to fetch and to test."""

import os
from pathlib import Path

from rsi_core.detect.findings import Codebase, Proposal, Toolchain, searchable


def cargo(code: Codebase) -> Toolchain | None:
    whole = " --workspace" if "[workspace]" in searchable(code.folder / "Cargo.toml") else ""
    return _marked(code.folder, ["Cargo.toml"], f"cargo test{whole}", "cargo fetch")


def go(code: Codebase) -> Toolchain | None:
    return _marked(code.folder, ["go.mod"], "go test ./...", "go mod download")


def maven(code: Codebase) -> Toolchain | None:
    mvn = f"{_wrapper('mvnw', code) or 'mvn'} --batch-mode"
    return _marked(code.folder, ["pom.xml"], f"{mvn} test", f"{mvn} dependency:go-offline")


def gradle(code: Codebase) -> Toolchain | None:
    program = f"{_wrapper('gradlew', code) or 'gradle'} --no-daemon"
    markers = ["build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle"]
    return _marked(code.folder, markers, f"{program} test", f"{program} testClasses")


def _marked(folder: Path, markers: list[str], verifier: str, setup: str) -> Toolchain | None:
    marker = next((name for name in markers if (folder / name).is_file()), None)
    if marker is None:
        return None
    return Toolchain(Proposal(verifier, f"found {marker}"), Proposal(setup, f"found {marker}"))


def _wrapper(name: str, code: Codebase) -> str | None:
    for place in code.upwards:
        if (place / name).is_file():
            shell = "" if os.access(place / name, os.X_OK) else "sh "
            return f"{shell}{os.path.relpath(place, code.folder)}/{name}"
    return None
