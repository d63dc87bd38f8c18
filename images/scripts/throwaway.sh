#!/bin/bash
# Runs a command, then deletes the files that it wrote: throwaway.sh COMMAND...
# The engine would keep them in its cache: a wheel or two for each job, and whatever secret a test has saved.
started=$(date +%s)
"$@"
code=$?
find / -xdev -type f -newerct "@$started" -delete 2>/dev/null
exit $code
