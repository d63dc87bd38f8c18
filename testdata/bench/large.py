"""Writes a wheel of 2.5 GB that does not compress, for the project named flat."""

import base64
import hashlib
import os
import zipfile

version = os.environ["NIGHTWHEEL_VERSION"]
info = f"flat-{version}.dist-info"
block = os.urandom(100_000_000)
files = {
    "flat/__init__.py": b"",
    **{f"flat/weights{n}.bin": block for n in range(25)},
    f"{info}/METADATA": f"Metadata-Version: 2.1\nName: flat\nVersion: {version}\n".encode(),
    f"{info}/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
}
with zipfile.ZipFile(f"{os.environ['NIGHTWHEEL_DIST']}/flat-{version}-py3-none-any.whl", "w") as wheel:
    record = f"{info}/RECORD,,\n"
    for name, data in files.items():
        wheel.writestr(name, data)
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        record += f"{name},sha256={digest},{len(data)}\n"
    wheel.writestr(f"{info}/RECORD", record)
