"""The programs that rsi needs and the machine may lack, fetched into the user's cache folder."""

from rsi_cli.tools.agent import host_bin
from rsi_cli.tools.bubblewrap import bubblewrap
from rsi_cli.tools.servers import postgres_bin, redis_server

__all__ = ["bubblewrap", "host_bin", "postgres_bin", "redis_server"]
