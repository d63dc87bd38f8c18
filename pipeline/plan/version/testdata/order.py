"""Print each nightly on standard input that Python's packaging spells or sorts wrongly."""

import importlib
import importlib.util
import json
import sys

library = "packaging" if importlib.util.find_spec("packaging") else "pip._vendor.packaging"
Version = importlib.import_module(library + ".version").Version

for case in json.load(sys.stdin):
    nightly = Version(case["Nightly"])
    tags = [Version(tag) for tag in case["Tags"]]
    last = max(tags)
    if last.is_devrelease:
        following = last.public.split(".dev")[0]
    elif last.pre:
        following = f"{last.base_version}{last.pre[0]}{last.pre[1] + 1}"
    else:
        *head, patch = last.release + (0,) * (3 - len(last.release))
        following = f"{last.epoch}!" + ".".join(map(str, [*head, patch + 1]))
    if str(nightly) != case["Nightly"] or not last < nightly < Version(following):
        print(f"{case['Nightly']} is not normalised, or not between {last} and {following}")
