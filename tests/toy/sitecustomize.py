"""Python imports this at start-up if its folder is on PYTHONPATH. It adds the toys' lines to the registries."""

import toy_kind.body

import rsi_hosts
from rsi_core.runs.registry import RUN_KINDS, STEP_KINDS
from rsi_worker.steps import BY_KIND

rsi_hosts.HOSTS["toy"] = "toy_host"
RUN_KINDS["dictate"] = toy_kind.DictateRun
STEP_KINDS["jot"] = toy_kind.JOT
BY_KIND["jot"] = toy_kind.body.jot
