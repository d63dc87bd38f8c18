"""Checks a wheel's symbol versions against a manylinux tag, and prints the full tag: manylinux.py TAG WHEEL."""

from __future__ import annotations

import platform
import sys
from pathlib import Path

from auditwheel.error import NonPlatformWheelError
from auditwheel.libc import Libc
from auditwheel.wheel_abi import analyze_wheel_abi


def main(tag: str, wheel: Path) -> None:
    if not tag.endswith(platform.machine()):
        tag += "_" + platform.machine()
    try:
        found = analyze_wheel_abi(Libc.GLIBC, None, wheel, frozenset(), disable_isa_ext_check=True, allow_graft=False)
        policy = found.policies.get_policy_by_name(tag)
    except NonPlatformWheelError:
        print(tag)  # no ELF file, so nothing that could be too new
        return
    except LookupError:
        sys.exit(f"auditwheel knows no {tag}: set manylinux to one of {', '.join(p.name for p in found.policies)}")

    too_new = []
    for library, symbols in sorted(found.versioned_symbols.items()):
        for symbol in sorted(symbols):
            family, _, version = symbol.partition("_")
            if version not in policy.symbol_versions.get(family, [version]):
                too_new.append(f"{symbol} of {library}")
    if too_new:
        sys.exit(
            f"{wheel.name} needs {', '.join(too_new)}, which {tag} does not allow: "
            "build in an older image, or raise manylinux"
        )
    print(policy.name)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
