"""A filter on the system calls that lead past a sandbox's namespaces, in the form that bubblewrap loads.

The kernel's keyrings hold logins, such as Kerberos tickets, and a vsock reaches the host of a virtual machine.
"""

import errno
import struct
from typing import NamedTuple


class _Abi(NamedTuple):
    audit_arch: int
    socket: int
    # add_key, request_key and keyctl.
    keys: tuple[int, int, int]


_ABIS = {
    "x86_64": _Abi(0xC000003E, 41, (248, 249, 250)),
    "aarch64": _Abi(0xC00000B7, 198, (217, 218, 219)),
}
# io_uring can open a socket without the call `socket`.
_IO_URING_SETUP = 425
_AF_VSOCK = 40
# From here on, x86-64 has the same calls again for its x32 programs.
_X32 = 0x40000000
# Classic BPF, and the places in `struct seccomp_data`.
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER, _ARCH, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _DENY = 0x7FFF0000, 0x00050000 | errno.ENOSYS


def program(machine: str) -> bytes:
    """Empty for a processor whose calls are not listed. A 32-bit program has other numbers, so all fail."""
    if (abi := _ABIS.get(machine)) is None:
        return b""
    allow, deny = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _DENY)
    # Each is an operation, how many to skip if it holds and if it does not, and its operand.
    steps = [(_LOAD, 0, 0, _ARCH), (_IF_EQUAL, 1, 0, abi.audit_arch), deny]
    steps += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _X32), deny]
    for number in (*abi.keys, _IO_URING_SETUP):
        steps += [(_IF_EQUAL, 0, 1, number), deny]
    steps += [(_IF_EQUAL, 1, 0, abi.socket), allow]
    steps += [(_LOAD, 0, 0, _FIRST_ARGUMENT), (_IF_EQUAL, 0, 1, _AF_VSOCK), deny, allow]
    return b"".join(struct.pack("=HBBI", *step) for step in steps)
