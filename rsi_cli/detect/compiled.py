"""Rust, Go and the JVM, whose build tools each have one way to fetch and to test."""

import os
from pathlib import Path

from rsi_cli.detect.findings import Proposal, Toolchain, searchable, upwards


def cargo(folder: Path, _root: Path) -> Toolchain | None:
    whole = " --workspace" if "[workspace]" in searchable(folder / "Cargo.toml") else ""
    return _marked(folder, ["Cargo.toml"], f"cargo test{whole}", "cargo fetch")


def go(folder: Path, _root: Path) -> Toolchain | None:
    return _marked(folder, ["go.mod"], "go test ./...", "go mod download")


def maven(folder: Path, root: Path) -> Toolchain | None:
    mvn = f"{_wrapper('mvnw', folder, root) or 'mvn'} --batch-mode"
    return _marked(folder, ["pom.xml"], f"{mvn} test", f"{mvn} dependency:go-offline")


def gradle(folder: Path, root: Path) -> Toolchain | None:
    program = f"{_wrapper('gradlew', folder, root) or 'gradle'} --no-daemon"
    markers = ["build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle"]
    return _marked(folder, markers, f"{program} test", f"{program} testClasses")


def _marked(folder: Path, markers: list[str], verifier: str, setup: str) -> Toolchain | None:
    marker = next((name for name in markers if (folder / name).is_file()), None)
    if marker is None:
        return None
    return Toolchain(Proposal(verifier, f"found {marker}"), Proposal(setup, f"found {marker}"))


def _wrapper(name: str, folder: Path, root: Path) -> str | None:
    for place in upwards(folder, root):
        if (place / name).is_file():
            shell = "" if os.access(place / name, os.X_OK) else "sh "
            return f"{shell}{os.path.relpath(place, folder)}/{name}"
    return None
