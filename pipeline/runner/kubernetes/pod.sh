#!/bin/bash
# With no arguments, a pod's first process: it reaps orphans, hands on SIGTERM, and ends with the supervisor.
# With arguments, it becomes that supervisor: pod.sh [COMMAND...]
pid=/nightwheel/supervisor.pid
if [ $# != 0 ]; then
  mkdir -p "${pid%/*}" && echo $$ >$pid && exec "$@"
  exit
fi

trap '[ -s $pid ] && kill -TERM "$(<$pid)" || exit 0' TERM
until [ -s $pid ]; do sleep 0.2; done
while kill -0 "$(<$pid)" 2>/dev/null; do sleep 0.2; done
