#!/bin/bash
# Stands in for a linker of its own name, and lists the shared libraries that it reads, for repair.py.
# It lies in the folder for that list, whose lines are "OUTPUT<tab>LIBRARY<tab>COPY".
set -uo pipefail
name=${0##*/} links=${0%/*} driver=$(readlink "/proc/$PPID/exe") linker=''

# This is the one that the compiler would have taken.
[[ ${driver##*/} != *clang* ]] || name=$(COMPILER_PATH='' "$driver" -print-prog-name="$name")
while read -r linker && [ "$linker" -ef "$0" ]; do :; done <<<"$(PATH=${COMPILER_PATH:-}:$PATH type -ap "$name")"
[ -n "$linker" ] || { echo "$name: command not found" >&2; exit 127; }

output=a.out previous=''
for argument; do
  # Build systems read what a linker says of itself.
  [[ $argument != @(-v|-V|-t|--version|--help|--verbose|--trace|-M|--print-*) ]] || exec "$linker" "$@"
  [ "$previous" != -o ] || output=$argument
  # Given a response file, gcc hands on the whole call in another, a word to a line.
  [[ $argument != @* ]] || output=$(sed -n '/^-o$/{n;p;q}' "${argument#@}" | grep . || echo "$output")
  previous=$argument
done

files=$("$linker" "$@" --trace) || exit
while read -r file; do
  file=${file#trace: } # as mold has it
  # Before 2.32, ld names a library as "-lfoo (PATH)".
  [[ ! $file =~ ^-l.*\((.*)\)$ ]] || file=${BASH_REMATCH[1]}
  [[ $file =~ \.so(\.[^/]*)?$ && -f $file ]] || continue
  [[ $file = /* ]] || file=$PWD/$file
  # What the build has made, it may also change or delete.
  copy=$file
  if [ -n "$(find -L "$file" -cnewer "$links/began")" ]; then
    copy=$links/$(stat --dereference --format=%d-%i-%.9Z "$file")/${file##*/}
    if mkdir "${copy%/*}" 2>/dev/null; then cp "$file" "$copy" || exit; fi
  fi
  printf '%s\t%s\t%s\n' "${output##*/}" "$file" "$copy" >>"$links/list"
done <<<"$files"
