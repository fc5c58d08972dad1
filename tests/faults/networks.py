"""Machines of a test's own: network namespaces, joined by veths to one that holds the stores."""

import ctypes
import os
from contextlib import contextmanager

STORES = "10.77.0.1"
_CLONE_NEWNET = 0x40000000
_OWN = "/proc/thread-self/ns/net"
# Covers the cluster's folder, which holds the stores' data and the other workers' files.
_OWN_DISK = 'mount -t tmpfs tmpfs "$0" && cd "$0" && mkdir home && TMPDIR="$0" exec "$@"'


@contextmanager
def _within(namespace=None):
    """Move this thread, and what it starts, into a namespace; by default a new one."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open(_OWN) as before:
        if libc.setns(namespace.fileno(), _CLONE_NEWNET) if namespace else libc.unshare(_CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), "Cannot enter a network namespace")
        try:
            yield
        finally:
            assert libc.setns(before.fileno(), _CLONE_NEWNET) == 0


def _routes():
    # It is installed only on Linux.
    from pyroute2 import IPRoute

    return IPRoute()


def _raise_link(routes, name, address=None, bits=30):
    (index,) = routes.link_lookup(ifname=name)
    if address:
        routes.addr("add", index=index, address=address, prefixlen=bits)
    routes.link("set", index=index, state="up")


@contextmanager
def private_network():
    """The real machine's network is not touched, and all of this one goes with its last process."""
    with _within():
        with _routes() as routes:
            _raise_link(routes, "lo", STORES, 32)
        yield


@contextmanager
def own_internet(block, own):
    """A network with no way out, in which every address of `block` answers. Only `own` is an interface's."""
    with _within():
        with _routes() as routes:
            _raise_link(routes, "lo", own, 32)
            (index,) = routes.link_lookup(ifname="lo")
            routes.route("add", dst=block, oif=index, type="local", table=255, scope="host")
        yield


class Machine:
    def __init__(self, number):
        self._name, self._near, self._far = f"veth{number}", f"10.77.{number}.1", f"10.77.{number}.2"

    def __enter__(self):
        with _within():
            self._namespace = open(_OWN)
        with _routes() as routes:
            peer = {"ifname": "eth0", "net_ns_fd": self._namespace.fileno()}
            routes.link("add", ifname=self._name, kind="veth", peer=peer)
            _raise_link(routes, self._name, self._near)
        with _within(self._namespace), _routes() as routes:
            _raise_link(routes, "lo")
            _raise_link(routes, "eth0", self._far)
            routes.route("add", dst=f"{STORES}/32", gateway=self._near)
        return self

    def __exit__(self, *_error):
        self._namespace.close()

    def prefix(self, folder):
        """Goes before a command that is to run here."""
        namespace = f"/proc/{os.getpid()}/fd/{self._namespace.fileno()}"
        return ["nsenter", f"--net={namespace}", "unshare", "--mount", "sh", "-c", _OWN_DISK, folder]

    def cable(self, state):
        with _routes() as routes:
            routes.link("set", ifname=self._name, state=state)
