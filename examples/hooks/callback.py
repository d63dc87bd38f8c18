"""A hook that POSTs the results as JSON, with a bearer token.

Copy it to ci/callback.py, and add to the config:

    [hooks.callback]
    after = ["build", "job", "run"]
    sources = ["ci/callback.py"]
    env = { CALLBACK_URL = "https://relay.example.com/results" }
    secrets = ["CALLBACK_TOKEN?", "ACTIONS_ID_TOKEN_REQUEST_URL?", "ACTIONS_ID_TOKEN_REQUEST_TOKEN?"]
    run = "python ci/callback.py"
    required = false

Given the two ACTIONS_ID_TOKEN_* secrets, it sends a GitHub OIDC token whose audience is CALLBACK_AUDIENCE, or else
CALLBACK_URL. GitHub sets both in a job that has "id-token: write"; name them in the action's secrets input.
Without them it sends CALLBACK_TOKEN.
"""

from __future__ import annotations

import json
import os
import sys
import urllib.parse
import urllib.request
from pathlib import Path


class NoRedirects(urllib.request.HTTPRedirectHandler):
    """Makes a redirect an error: urllib would take the token to the new address, and drop the body."""

    def redirect_request(self, *args: object, **kwargs: object) -> None:
        return None


def send(what: str, url: str, token: str, body: bytes | None = None) -> bytes:
    headers = {"Authorization": f"Bearer {token.strip()}", "Content-Type": "application/json"}
    request = urllib.request.Request(url, body, headers)
    try:
        with urllib.request.build_opener(NoRedirects).open(request, timeout=30) as response:
            return bytes(response.read())
    except OSError as error:
        sys.exit(f"cannot {what}: {error}")


def bearer_token() -> str:
    url, token = os.environ.get("ACTIONS_ID_TOKEN_REQUEST_URL"), os.environ.get("ACTIONS_ID_TOKEN_REQUEST_TOKEN")
    if url and token:
        audience = urllib.parse.urlencode({"audience": os.environ.get("CALLBACK_AUDIENCE", os.environ["CALLBACK_URL"])})
        answer = send("get an OIDC token", url + ("&" if "?" in url else "?") + audience, token)
        return str(json.loads(answer)["value"])
    return os.environ.get("CALLBACK_TOKEN") or sys.exit(
        "no token: give the secret CALLBACK_TOKEN, or ACTIONS_ID_TOKEN_REQUEST_URL and ACTIONS_ID_TOKEN_REQUEST_TOKEN"
    )


def main() -> None:
    run = json.loads(Path(os.environ["NIGHTWHEEL_RESULTS"]).read_bytes())
    message = {
        "event": os.environ["NIGHTWHEEL_EVENT"],
        "run_id": run["id"],
        "ci_run_id": os.environ.get("NIGHTWHEEL_RUN_ID") or None,
        "status": run["status"],
        "version": run["version"],
        "commit": run["commit"],
        "builds": [{key: build[key] for key in ("lane", "status")} for build in run["builds"]],
        "jobs": [{key: job[key] for key in ("lane", "platform", "suite", "required", "status")} for job in run["jobs"]],
    }
    send("post to CALLBACK_URL", os.environ["CALLBACK_URL"], bearer_token(), json.dumps(message).encode())


if __name__ == "__main__":
    main()
