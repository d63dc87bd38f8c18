#!/bin/bash
# The action's run step: makes one run from the variables that action.yml sets, and tells GitHub how it ended.
set -euo pipefail

# A new folder, so that nothing an earlier job left can pass for this run's.
work=$(mktemp -d "$RUNNER_TEMP/nightwheel.XXXXXX")
artifacts=$work/artifacts
# What the steps before have fetched is no part of the checkout.
fetched=$PWD/.nightwheel-ci
[ ! -d "$fetched" ] || mv "$fetched" "$work/fetched"
mkdir -p "$work"/fetched/{runs,cache}
scripts=$(cd -- "${BASH_SOURCE[0]%/*}" && pwd)
part=${INPUT_PART:-'{}'}

# summarise FILE fills the job summary, which GitHub drops whole if it is over 1 MiB.
summarise() {
  local limit=1000000
  if (($(wc -c <"$1") > limit)); then
    printf '> This is cut short; the artifacts have all of it in summary.md.\n\n'
  fi
  head -c "$limit" "$1"
} >>"$GITHUB_STEP_SUMMARY"

# fail MESSAGE ends a run that has no verdict. Indented, the message is text and never markup.
fail() {
  printf '%s\n' "$1" >&2
  {
    printf '## nightwheel: error\n\n'
    tr -d '\r' <<<"$1" | sed 's/^/    /'
  } >"$work/error.md"
  summarise "$work/error.md"
  echo status=error >>"$GITHUB_OUTPUT"
  exit 1
}

# setting NAME VALUE adds a line to the env file, which has quotes but no escapes.
setting() {
  local quote=\'
  case $2 in
    *[$'\r\n']*) fail "$1 has a line break; write it on one line, with commas in a list" ;;
    *\'*\"* | *\"*\'*) fail "$1 has both kinds of quote; leave out one of them" ;;
    *\'*) quote=\" ;;
  esac
  printf '%s\n' "$1=$quote$2$quote" >>"$work/env"
}

# field NAME prints a text of run.json's top level, which alone is indented by two spaces.
field() { sed -n "s/^  \"$1\": \"\([^\"]*\)\".*/\1/p" "$artifacts/run.json"; }

# own_socket prints the socket of a docker or podman that runs on the runner's own machine, if there is one.
own_socket() {
  # With no GPU and no folder to offer, a hosted runner would only spend time on copying images.
  [[ ${RUNNER_ENVIRONMENT:-} != github-hosted || -e /dev/nvidiactl ]] || return 0
  local socket host=${DOCKER_HOST:-${CONTAINER_HOST:-}}
  for socket in ${host:+"${host#unix://}"} {/var/run,"${XDG_RUNTIME_DIR:-/run}"}/{docker.sock,podman/podman.sock}; do
    if [[ -S $socket && -w $socket && ! $(docker --host "unix://$socket" info --format '{{.OperatingSystem}}' 2>&1) =~ containerized|Desktop ]]; then
      echo "$socket"
      return
    fi
    [ -z "$host" ] || return 0
  done
}

# give_secret NAME VARIABLE adds a secret to the call. GitHub gives a fork's pull request none, except under
# pull_request_target or by a private repository's leave. Its GITHUB_TOKEN under pull_request only reads.
give_secret() {
  if [[ ${FROM_FORK:-} == true && ($2 != GITHUB_TOKEN || ${GITHUB_EVENT_NAME:-} != pull_request) ]]; then
    echo "The secret $1 is left out: the pull request is from a fork."
  else
    call+=" | with-secret $1 env://$2"
  fi
}

cd -- "${INPUT_PATH:-.}" || fail "path: there is no folder $INPUT_PATH in the workspace"
for name in RELEASE BUILD_ONLY LANES PLATFORMS SUITES TIER REF SWAP CLEAR_CACHE SKIP_UNCHANGED ACCEPT_REGRESSION; do
  input=INPUT_$name
  setting "NIGHTWHEEL_$name" "${!input:-}"
done
for name in NIGHTWHEEL_{DATE,LOCAL,VERSION_FORMAT,VERSION_BASE,CHANNEL,SITE_URL,KEEP_DAYS,PARALLEL,REUSABLE} \
  {CUDA,HIP,ROCR}_VISIBLE_DEVICES GITHUB_{REF,EVENT_NAME,REPOSITORY,SERVER_URL,RUN_ID} RUNNER_ENVIRONMENT; do
  setting "$name" "${!name:-}"
done
setting NIGHTWHEEL_CI_JOB "${work##*.}"
printf '%s' "${PULL_REQUEST_TEXT:-}" >"$work/pull-request"

# The call is code for Dagger's shell, so paths reach it as variables, and only checked names are pasted in.
# That shell looks for a plain path inside the module; "host | file" reads it from the runner.
# shellcheck disable=SC2016
{
  call='. --env-file "$(host | file "$work/env")" --pull-request-text "$(host | file "$work/pull-request")"'
  if [ -n "${INPUT_CONFIG:-}" ]; then
    [ -f "$INPUT_CONFIG" ] || fail "config: there is no file $INPUT_CONFIG; give its path from the top of the checkout"
    config=$(realpath --no-symlinks -- "$INPUT_CONFIG")
    call+=' --config "$(host | file "$config")"'
  fi
  printf '%s\n' "work=$work" "config=${config:-}" "checkout=$PWD" >>"$GITHUB_OUTPUT"
  case ${INPUT_DOCKER:-auto} in
    auto) docker=$(own_socket) ;;
    false) docker= ;;
    *) docker=$INPUT_DOCKER ;;
  esac
  [[ -z $docker || -S $docker ]] || fail "docker: there is no socket $docker; give its path, auto or false"
  [ -z "$docker" ] || call+=' --docker "$(host | unix-socket "$docker")"'
  finish='$r | artifacts | export "$artifacts"'
  case ${INPUT_CACHE:-false} in
    true)
      call+=' --cache "$(host | directory "$work/fetched/cache")"'
      finish+='; $r | cache | export "$fetched/cache" || .echo "The cache could not be saved."'
      ;;
    false) ;;
    *) fail "cache is $INPUT_CACHE; write true or false" ;;
  esac
  finish+='; $r | check'
  function='run'
  [ "$part" = '{}' ] || function='part "$part" --runs "$(host | directory "$work/fetched/runs")"'
}

set -f # the names are split, but are no globs
secrets=" ${INPUT_SECRETS:-} "
# A role's key is of no use without its token. A key that starts with AKIA is a lasting one, so the token is another's.
if [[ $secrets =~ [[:space:]]AWS_ACCESS_KEY_ID[[:space:]] && ! $secrets =~ [[:space:]]AWS_SESSION_TOKEN[[:space:]] &&
  -n ${AWS_SESSION_TOKEN:-} && ${AWS_ACCESS_KEY_ID:-} != AKIA* ]]; then
  secrets+=AWS_SESSION_TOKEN
fi
for name in $secrets; do
  # What is not a name may be a secret's value, so it is not shown.
  [[ $name =~ ^[A-Za-z_][A-Za-z0-9_]*$ ]] || fail "secrets takes names, separated by white space; put the values in the step's env"
  if [ -n "${!name:-}" ]; then
    give_secret "$name" "$name"
  else
    echo "The secret $name is left out: the step's env has no value for it."
  fi
done

# A reusable workflow cannot name its caller's secrets, so it hands them over as lines. JSON keeps a key on one line.
count=0
while read -r line; do
  line=${line%$'\r'}
  [ -n "$line" ] || continue
  # shellcheck disable=SC2016
  [[ $line =~ ^([A-Za-z_][A-Za-z0-9_]*)=(null|\"(.*)\")$ ]] || fail 'each line of the secrets must be NAME=${{ toJSON(secrets.NAME) }}'
  name=${BASH_REMATCH[1]} value=${BASH_REMATCH[3]//"\\\\"/'\x5c'}
  if [ -n "$value" ]; then
    printf -v "NIGHTWHEEL_SECRET_$((++count))" %b "${value//'\"'/'\x22'}"
    export "NIGHTWHEEL_SECRET_$count"
    "$scripts/mask.sh" "NIGHTWHEEL_SECRET_$count" # GitHub knows only the whole block
    give_secret "$name" "NIGHTWHEEL_SECRET_$count"
  else
    echo "The secret $name is left out: the repository has no value for it."
  fi
done <<<"${NIGHTWHEEL_SECRETS:-}"
set +f

case ${INPUT_PUBLISH:-false} in
  true) call+=" | $function --publish" ;;
  false) call+=" | $function" ;;
  *) fail "publish is $INPUT_PUBLISH; write true or false" ;;
esac

"$scripts/free-disk.sh" $$ &
export work artifacts fetched config docker part DAGGER_NO_NAG=1
# An engine that is sweeping its cache can lose the file of an argument. Nothing has run by then, so it is safe to call again.
lost='^Error: .*cannot expand function argument "[a-z-]+": [a-z0-9]{25}: not found'
for _ in 1 2 3; do
  code=0
  dagger --progress=logs -m "$GITHUB_ACTION_PATH" -c "r=\$($call); $finish" 2>&1 | tee "$work/log" || code=$?
  if [[ $code == 0 || -e $artifacts ]] || ! grep -Eq "$lost" "$work/log"; then break; fi
done

if [ -f "$artifacts/run.json" ]; then
  printf '%s\n' "artifacts=$artifacts" "version=$(field version)" >>"$GITHUB_OUTPUT"
  status=$(field status) name=$(field part)
  [ -z "$name" ] || echo "suffix=+$name+${GITHUB_RUN_ATTEMPT:-1}" >>"$GITHUB_OUTPUT"
fi
# Dagger can also fail after a run that passed, half way through the export.
if ! [ -f "$artifacts/run.json" ] || ! [ -f "$artifacts/summary.md" ] || [[ $status == passed && $code != 0 ]]; then
  message=$(sed -n '/^Error: /,$p' "$work/log")
  fail "${message:-$(tail -n 40 "$work/log")}"
fi
[ ! -f "$artifacts/parts.json" ] || echo "parts=$(<"$artifacts/parts.json")" >>"$GITHUB_OUTPUT"
# The name of a cache's file changes with its content.
for kept in memory lanes; do
  before=("$work/fetched/cache/$kept"/*/*/*/*) after=("$fetched/cache/$kept"/*/*/*/*)
  [[ ! -e ${after[0]} || ${before[*]##*/} == "${after[*]##*/}" ]] || echo "new-$kept=true" >>"$GITHUB_OUTPUT"
done
rm -rf "$work/fetched"
# A night has one summary, which its last part writes.
if [[ $name == '' || $name == publish || -n $(field unchanged) ]]; then
  summarise "$artifacts/summary.md"
fi
echo "status=$status" >>"$GITHUB_OUTPUT"
[ "$status" = passed ]
