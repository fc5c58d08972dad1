from rsi_hosts.sessions import Sessions


class _Sessions(Sessions):
    """The toy agent records none."""

    def files(self):
        return ()

    def header(self, path, file):
        return None

    def entry(self, line):
        return None

    def usage(self, line):
        return None


SESSIONS = _Sessions
