"""A program that fetches a host's pinned version for CI. It prints the folders to add to `$GITHUB_PATH`."""

import sys

from rsi_cli.tools import host_bin
from rsi_core.errors import RsiError

try:
    # The runner puts each line before the earlier ones.
    print(*reversed(host_bin(sys.argv[1])), sep="\n")
except RsiError as error:
    sys.exit(f"error: {error}")
