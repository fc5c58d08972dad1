"""Where the dashboard is served."""

import hmac

from rsi_api.config import ApiConfig


def prefix(config: ApiConfig) -> str:
    """A browser sends a cookie of 127.0.0.1 to every port, but only under the cookie's own path.

    So the local cluster has a path that no other cluster shares, and that no other server can guess.
    """
    if config.local_token is None:
        return "/web"
    return "/web-" + hmac.new(config.local_token.encode(), b"dashboard", "sha256").hexdigest()[:16]
