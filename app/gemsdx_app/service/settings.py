"""How the server was started."""

from __future__ import annotations

import ipaddress
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from gemsdx.errors import GemsError

MIN_TOKEN = 16
UPLOAD_MB = 1024


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def hostname(authority: str) -> str:
    """The host of `host:port`, in lower case, or '' if there is none."""
    if _address(authority) is not None:
        return authority.lower()
    try:
        return "" if "@" in authority else urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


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
        outside = [host for host in (self.host, *self.names) if not is_loopback(hostname(host))]
        if outside and len(self.token or "") < MIN_TOKEN:
            raise GemsError(
                f"Serving on '{outside[0]}' opens the workspace to other machines, so it needs a "
                f"token of at least {MIN_TOKEN} characters. Set GEMS_TOKEN or give --token; "
                "`openssl rand -hex 24` makes a good one."
            )
        for name in self.names:
            if not hostname(name) or set(name) & set("/*"):
                raise GemsError(
                    f"--allow-host takes a name like gems.lab.org or gems.lab.org:8443, not "
                    f"'{name}'."
                )
        if self.mlflow_ui and not self.mlflow_ui.startswith(("http://", "https://")):
            raise GemsError("--mlflow-ui takes an address that starts with http:// or https://.")

    def answers_to(self, host: str) -> bool:
        """Whether a request's Host is ours, and not a stranger's name pointed at our address."""
        if is_loopback(host) or host in filter(None, map(hostname, (self.host, *self.names))):
            return True
        if is_loopback(self.host):
            return False
        return _address(host) is not None or host == socket.gethostname().lower()

    def is_own_page(self, origin: str, host: str) -> bool:
        """Whether an Origin is this server, which a reverse proxy may have given another Host."""
        scheme, _, authority = origin.lower().partition("://")
        names = [name.lower() for name in self.names]
        return authority in (host, *names) or (scheme == "https" and hostname(authority) in names)
