"""Starting the real pi from a snapshot of Node.

conda-forge's Node compiles its built-in modules at every start. The snapshot of an empty script holds their compiled
code, which saves about a sixth of each start of pi.
"""

import shlex
import shutil
import subprocess


def pi_bin(folder, path):
    """A folder whose `pi` runs the one on `path`. Both must be on PATH, so that a sandbox sees both."""
    node, pi = (shutil.which(name, path=path) for name in ("node", "pi"))
    # A sandbox shows the `lib` beside a folder on PATH.
    empty, snapshot, script = folder / "lib/empty.js", folder / "lib/node.blob", folder / "bin/pi"
    for file in (empty, script):
        file.parent.mkdir()
        file.touch()
    subprocess.run([node, "--snapshot-blob", snapshot, "--build-snapshot", empty], env={}, check=True)
    script.write_text(f'#!/bin/sh\nexec {shlex.join([node, "--snapshot-blob", str(snapshot), pi])} "$@"\n')
    script.chmod(0o755)
    return script.parent
