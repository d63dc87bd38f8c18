"""Makes a Python that tests may write into, with a lane's venv on it: image.py PREFIX VENV

It has this one's standard library, pip and pytest by way of links. The exit code 77 asks for a skip.
"""

import importlib.util
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

TOOLS = ["pip", "pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments"]
PLUGINS = ["xdist", "execnet", "pytest_rerunfailures"]

prefix, venv = map(Path, sys.argv[1:])
stdlib = Path(sysconfig.get_path("stdlib"))
lib = prefix / stdlib.relative_to(sys.base_prefix)
packages = lib / "site-packages"
packages.mkdir(parents=True)
for entry in stdlib.iterdir():
    if entry.name not in ("site-packages", "EXTERNALLY-MANAGED"):
        (lib / entry.name).symlink_to(entry)
for entry in stdlib.parent.glob("libpython*"):
    (lib.parent / entry.name).symlink_to(entry)

for name in TOOLS + PLUGINS:
    spec = importlib.util.find_spec(name)
    if not spec or not spec.origin:
        print(f"{name} is missing; .ci/tools installs it")
        sys.exit(77)
    source = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
    for entry in [source, *source.parent.glob(f"*{name}-*.dist-info")]:
        (packages / entry.name).symlink_to(entry)

python, pytest = prefix / "bin/python3", prefix / "bin/pytest"
python.parent.mkdir()
shutil.copy(sys.executable, python)  # a link would lead it back to this Python's packages
pytest.write_text(f"#!{python}\nimport sys, pytest\nsys.exit(pytest.main())\n")
pytest.chmod(0o755)
if subprocess.check_output([python, "-c", "import sys; print(sys.base_prefix, end='')"], text=True) != str(prefix):
    print("a copy of it is not a Python of its own")
    sys.exit(77)
subprocess.run([python, "-m", "venv", "--system-site-packages", "--without-pip", venv], check=True)
