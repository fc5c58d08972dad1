"""Faults are tried without the part of `setup` that only fills Go's build cache."""

import pytest

from rsi_cli.detect import codebase
from rsi_core.detect import Proposal, fit
from rsi_core.detect.pairing import without_go_warm_up


@pytest.mark.parametrize("verifier", ["go test ./...", "go test -race -tags=db,slow ./..."])
def test_the_warm_up_that_init_adds_is_left_out(tmp_path, verifier):
    setup, _ = fit(Proposal("go mod download", ""), Proposal(verifier, ""), codebase.of(tmp_path, tmp_path))
    assert without_go_warm_up(setup.command, verifier, tmp_path) == "go mod download" != setup.command


def test_a_warm_up_stays_where_it_may_be_what_downloads_the_modules(tmp_path):
    setup = "go generate ./... && (go test -exec=true ./... || true)"
    assert without_go_warm_up(setup, "go test ./...", tmp_path) == setup
