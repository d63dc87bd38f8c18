#!/bin/bash
# Holds a Slurm allocation for as long as lines keep coming: allocate.sh SILENCE GRACE OPTION...
set -euo pipefail
silence=$1 grace=$2
shift 2
request=(sbatch --no-requeue --output=/dev/null --chdir=/ --wrap='sleep infinity' "$@")

# Without the trial, Slurm would queue for ever some requests that it can never meet.
trial=$("${request[@]}" --test-only 2>&1) || { echo "$trial" >&2; exit 1; }
job=$("${request[@]}" --parsable)
job=${job%;*}
trap 'scancel "$job"' EXIT
echo "nightwheel holds $job"

while read -r -t "$silence"; do :; done

# Supervisors stop their commands gently, which Slurm would not.
deadline=$((SECONDS + grace))
while [[ $(squeue --noheader --steps --jobs="$job" --format=%i) =~ \.[0-9] ]] && [ $SECONDS -lt $deadline ]; do sleep 1; done
