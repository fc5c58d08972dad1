import os
import subprocess
import sys

# The operating system's answer is replaced, since a test must not rename the machine.
ASK = """
import os, sys
real = os.uname()
os.uname = lambda: os.uname_result((real[0], sys.argv[1], *real[2:]))
from rsi_cli.project import location
print(location.find().key, location.find().location)
"""


def test_a_project_without_a_remote_stays_the_same_when_the_machines_name_changes(tmp_path):
    (shop := tmp_path / "shop").mkdir()

    def known_as(name):
        env = {"HOME": str(tmp_path), "PATH": os.defpath}
        argv = [sys.executable, "-P", "-c", ASK, name]
        return subprocess.check_output(argv, cwd=shop, env=env, text=True).split()

    assert known_as("laptop.home") == known_as("dhcp-17.office") == [f"laptop.home:{shop}"] * 2
