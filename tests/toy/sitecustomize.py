"""Python imports this at start-up if its folder is on PYTHONPATH. It adds the toys' lines to the registries."""

import rsi_hosts

rsi_hosts.HOSTS["toy"] = "toy_host"
