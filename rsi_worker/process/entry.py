"""The first program in a sandbox. It reports to the worker, and then becomes the program that was asked for.

The report distinguishes a broken sandbox from a program that failed. It can carry sockets that listen in the
sandbox's own network, on which the worker then serves the gateway or a proxy: no forwarder runs inside.

Arguments: the limit on threads, the limit on a file's size, the folder, the command.
"""

import _socket
import os
import resource
import sys

# Like the watchdog, this script avoids the modules that are slow to import.
TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

CHANNEL = "RSI_CHANNEL"
# The program's variables travel under this prefix, so that one like LD_PRELOAD cannot act on bubblewrap.
INNER = "RSI_INNER_"
# Above Linux's ephemeral ports, so that a project's own servers do not collide with it.
GATEWAY_PORT = 64123


def main(threads: str, file_size: str, folder: str, *argv: str) -> None:
    limits = {
        resource.RLIMIT_NPROC: int(threads),
        resource.RLIMIT_FSIZE: int(file_size),
        resource.RLIMIT_CORE: 0,
    }
    for kind, limit in limits.items():
        if not 0 <= resource.getrlimit(kind)[1] < limit:
            resource.setrlimit(kind, (limit, limit))
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)

    channel, listeners = _socket.socket(fileno=int(os.environ.pop(CHANNEL))), []
    for port in channel.recv(4096).split():
        listeners.append(listener := _socket.socket())
        listener.bind(("127.0.0.1", int(port)))
        listener.listen()
    handed = b"".join(listener.fileno().to_bytes(4, sys.byteorder) for listener in listeners)
    channel.sendmsg([b"!"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, handed)] if handed else [])
    channel.close()
    env = {name.removeprefix(INNER): value for name, value in os.environ.items() if name.startswith(INNER)}
    try:
        os.chdir(folder)
        os.execvpe(argv[0], argv, env | {"PWD": folder})
    except OSError as error:
        print(f"{error.filename or argv[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127)


if __name__ == "__main__":
    main(*sys.argv[1:])
