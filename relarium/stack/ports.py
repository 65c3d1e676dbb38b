"""Finding out whether a server can listen, before it is started."""

import errno
import socket

from relarium.errors import RelariumError

LOOPBACK = "127.0.0.1"


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


def require_port(host: str, port: int, option: str) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise RelariumError(
                f"Port {port} is in use. Stop what holds it, or choose another with {option}."
            ) from None
        raise RelariumError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None
