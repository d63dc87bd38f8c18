#!/bin/bash
# Has GitHub mask the values of variables: mask.sh NAMES...
# An argument may hold several names. What is no name is left for run.sh to refuse.
set -euf

# GitHub drops a job's output that holds a masked text, so masking "true" or a lone brace would end the night.
ordinary='^([A-Za-z]{0,7}|[0-9]{0,7}|.{0,3})$'

# shellcheck disable=SC2048
for name in $*; do
  [[ $name =~ ^[A-Za-z_][A-Za-z0-9_]*$ ]] || continue
  value=${!name:-}
  # A command ends at the line's end, and the log is masked line by line.
  while read -r line; do
    [[ $line =~ $ordinary ]] || printf '::add-mask::%s\n' "${line//%/%25}"
  done <<<"${value//$'\r'/$'\n'}"
done
