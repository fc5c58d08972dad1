"""Scripts that start the real pi and omp with less CPU. Each goes on PATH before the folder of the real program."""

import shlex
import shutil
import subprocess


def pi_bin(folder, path):
    """conda-forge's Node compiles its built-in modules at every start, unless a snapshot holds their code."""
    node, pi = (shutil.which(name, path=path) for name in ("node", "pi"))
    # A sandbox shows the `lib` beside a folder on PATH.
    (lib := folder / "lib").mkdir()
    (lib / "empty.js").touch()
    # No pi of a test runs long enough to gain from V8's optimising compilers.
    from_snapshot = [node, "--no-opt", "--liftoff-only", "--snapshot-blob", str(lib / "node.blob")]
    subprocess.run([*from_snapshot, "--build-snapshot", lib / "empty.js"], env={}, check=True)
    # rsi names a cache only in a sandbox. Anywhere else, pi would fill a new one in each attempt's TMPDIR.
    cache = f"NODE_COMPILE_CACHE=${{NODE_COMPILE_CACHE:-{shlex.quote(str(folder / 'cache'))}}}"
    return _script(folder / "bin/pi", cache, [*from_snapshot, pi])


def omp_bin(folder, path):
    """No omp of a test runs long enough to gain from bun's optimising compilers, or from giving memory back."""
    tuning = "BUN_JSC_useDFGJIT=0 MIMALLOC_PURGE_DELAY=-1"
    return _script(folder / "bin/omp", tuning, [shutil.which("omp", path=path)])


def _script(file, assignment, command):
    file.parent.mkdir()
    file.write_text(f'#!/bin/sh\n{assignment} exec {shlex.join(command)} "$@"\n')
    file.chmod(0o755)
    return file.parent
