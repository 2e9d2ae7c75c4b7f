"""How the server was started."""

from __future__ import annotations

import ipaddress
import socket
from dataclasses import dataclass

from gemsdx.errors import GemsError

MIN_TOKEN = 16
UPLOAD_MB = 1024


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    """Whether a host can only mean this machine. Names are not looked up."""
    address = _address(host)
    return host.lower() == "localhost" if address is None else address.is_loopback


@dataclass(frozen=True)
class Settings:
    """`names` are further host names that clients use, such as a reverse proxy's."""

    host: str = "127.0.0.1"
    token: str | None = None
    names: tuple[str, ...] = ()
    upload_mb: int = UPLOAD_MB
    scheduler: str | None = None
    mlflow_ui: str | None = None

    def __post_init__(self) -> None:
        outside = [host for host in (self.host, *self.names) if not is_loopback(host)]
        if outside and len(self.token or "") < MIN_TOKEN:
            raise GemsError(
                f"Serving on '{outside[0]}' opens the workspace to other machines, so it needs a "
                f"token of at least {MIN_TOKEN} characters. Set GEMS_TOKEN or give --token; "
                "`openssl rand -hex 24` makes a good one."
            )
        for name in self.names:
            if _address(name) is None and set(name) & set(":/*"):
                raise GemsError(f"--allow-host takes a bare name like gems.lab.org, not '{name}'.")
        if self.mlflow_ui and not self.mlflow_ui.startswith(("http://", "https://")):
            raise GemsError("--mlflow-ui takes an address that starts with http:// or https://.")

    def answers_to(self, host: str) -> bool:
        """Whether a request's Host is ours, and not a stranger's name pointed at our address."""
        if is_loopback(host) or host in (name.lower() for name in (self.host, *self.names)):
            return True
        if is_loopback(self.host):
            return False
        return _address(host) is not None or host == socket.gethostname().lower()
