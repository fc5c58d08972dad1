"""PgBouncer in transaction mode: the machine's own, or else its distribution's, unpacked into rsi's cache."""

import os
import shutil
from pathlib import Path

from rsi_cli import tools
from rsi_cli.cluster import unprivileged
from rsi_cli.tools import cache

# Installing the package would need root, and would start a service.
_UNPACK = """
mkdir -p lists/partial archives/partial
apt="-o Dir::State::Lists=$PWD/lists -o Dir::Cache=$PWD"
apt-get $apt -qq update || true
apt-get $apt -qq download pgbouncer $(apt-cache $apt depends pgbouncer | grep -oE 'lib(c-?ares|event)[^ ]*')
for package in *.deb; do dpkg-deb --extract "$package" .; done
rm -r lists archives *.deb
"""
# Each transaction gets the connection that has waited longest, so that whatever relies on a session fails soon.
_SETTINGS = """
[databases]
* = host={host} port={postgres}
[pgbouncer]
listen_addr = {host}
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {logins}
pool_mode = transaction
server_round_robin = 1
server_login_retry = 1
"""


def _program():
    if own := shutil.which("pgbouncer", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])):
        return Path(own), []
    assert shutil.which("apt-get"), "These tests need PgBouncer. Install it, and put it on PATH."
    folder = cache.installed("pgbouncer", "PgBouncer with apt-get", ["sh", "-ec", _UNPACK])
    return folder / "usr/sbin/pgbouncer", sorted({str(each.parent) for each in folder.rglob("lib*.so.*")})


def command(folder, address, postgres_port, logins):
    program, libraries = _program()
    users, settings = folder / "pgbouncer-users.txt", folder / "pgbouncer.ini"
    users.write_text("".join(f'"{name}" "{password}"\n' for name, password in logins.items()))
    host, port = address
    settings.write_text(_SETTINGS.format(host=host, port=port, postgres=postgres_port, logins=users))
    # Like Postgres, it refuses to run as root.
    prefix = unprivileged.choose(tools.postgres_bin() / "postgres", folder).prefix
    return [*prefix, "env", f"LD_LIBRARY_PATH={os.pathsep.join(libraries)}", program, settings]
