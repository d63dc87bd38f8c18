#!/bin/sh
# Runs the sample's nightly in a repository of its own, and leaves the artifacts in out/.
set -eu
module=$(cd "$(dirname "$0")/.." && pwd)
project=$(mktemp -d)
trap 'rm -rf "$project"' EXIT
cp -R "$module/testdata/sample/." "$project"
cd "$project"
git init --quiet --initial-branch=main
git add --all
git -c user.name=demo -c user.email=demo@example.com commit --quiet --message="Add the sample"
git tag v1.1.1

status=0
# shellcheck disable=SC2016 # $r is a variable of Dagger's shell
said=$(dagger --progress=logs -m "$module" -c 'r=$(. | run); $r | artifacts | export out; $r | check') || status=$?
# Dagger prints the path, and would skip an export whose output went elsewhere.
echo "${said#"$project/out"}"
rm -rf "$module/out"
mv out "$module/out"
echo "The wheels are in out/dist, and the site in out/site."
exit $status
