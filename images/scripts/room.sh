#!/bin/bash
# Prints the bytes that each folder holds, and then the free and the total bytes of their disk: room.sh FOLDER...
set -euo pipefail
for folder; do
  read -r held _ < <(du -sk "$folder")
  echo $((held * 1024))
done
read -r block free total < <(stat -f -c '%S %a %b' "$1")
echo $((block * free)) $((block * total))
