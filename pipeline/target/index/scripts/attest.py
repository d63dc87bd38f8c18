"""Signs a file as PEP 740 describes, with the identity of the CI job.

$SIGSTORE_TRUST_CONFIG may name the client trust config of another Sigstore than the public one.
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

from pypi_attestations import Attestation, Distribution
from sigstore.models import ClientTrustConfig
from sigstore.oidc import IdentityToken, detect_credential
from sigstore.sign import SigningContext


def trust() -> ClientTrustConfig:
    own = os.environ.get("SIGSTORE_TRUST_CONFIG")
    config = ClientTrustConfig.from_json(Path(own).read_text()) if own else ClientTrustConfig.production()
    config.force_tlog_version = 1  # an attestation can hold no entry of a later log
    return config


def sign(path: str) -> Any:
    """Returns the attestation as plain values."""
    os.environ["GITHUB_ACTIONS"] = "true"
    try:
        with SigningContext.from_trust_config(trust()).signer(IdentityToken(detect_credential() or "")) as signer:
            return json.loads(Attestation.sign(signer, Distribution.from_file(Path(path))).model_dump_json())
    except Exception as error:  # noqa: BLE001 - Sigstore's errors have no common base
        cause = f"{type(error).__name__}: {error}"
        sys.exit(f"Sigstore did not sign {os.path.basename(path)} ({cause}); try again later, or set attest = false")
