#!/bin/sh
# Usage: sh ci/plan.sh ENVIRONMENT BASE_COMMIT HEAD_COMMIT
#
# Prints, as Markdown, what the commits on HEAD_COMMIT change in one environment. It needs no store and no secrets.
# Both commits are only read as data, and the policy is the one in the working folder.
set -eu

document="environments/$1.yaml"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"; git worktree prune' EXIT

# Links become plain files, so that none can point a document at a file of this machine.
check_out() {
  git -c core.symlinks=false worktree add --quiet --detach "$scratch/$1" "$2"
}
check_out old "$(git merge-base "$2" "$3")"
check_out new "$3"

printf '## %s\n\n' "$1"
if ! git diff --quiet "$2...$3" -- policy.yaml ci .github .gitlab-ci.yml; then
  printf '**This also changes the policy or the jobs that check it.** Read those files before you trust the plan.\n\n'
fi
old="$scratch/old/$document"
if ! osaurus config validate "$old" >/dev/null 2>&1; then
  printf 'The base has no valid document for this environment, so everything shows as new.\n\n'
  old="$scratch/empty.yaml"
  echo '{}' >"$old"
fi
# A warning, such as that of a mistyped provider, would break an agent and show only in the log.
if ! osaurus config validate "$scratch/new/$document" --strict >&2 ||
  ! osaurus config plan "$scratch/new/$document" --against "$old" --prune --policy policy.yaml --format markdown; then
  printf '**There is no plan: the document has errors or warnings, or breaks the policy.** The log of this job names them.\n'
  exit 1
fi
