"""The audit log: a line of JSON for each prediction, and each change to what is deployed."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from typing import Any

from starlette.requests import Request

from gemsdx_registry.tracking import workspace
from gemsdx_registry.versions import Version

FILE = "audit.jsonl"


class Audit:
    """It never holds an expression value, a sample id or a diagnosis."""

    def __init__(self) -> None:
        self.path = workspace.home() / FILE

    def record(self, request: Request, event: str, version: Version, **facts: Any) -> None:
        """Append one line. If that fails, so does the request."""
        entry = {
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "event": event,
            "model": version.name,
            "version": version.version,
            "model_sha256": version.checksum,
            **facts,
            "client": request.client and request.client.host,
        }
        try:
            # Opened each time so that it can be rotated; one write keeps lines whole.
            with self.path.open("ab", buffering=0) as log:
                log.write(json.dumps(entry).encode() + b"\n")
        except OSError as error:
            raise workspace.unavailable(error) from error
