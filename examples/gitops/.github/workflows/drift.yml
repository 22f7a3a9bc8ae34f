name: Drift

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  drift:
    strategy:
      fail-fast: false
      matrix:
        environment: [staging, production]
    runs-on: [self-hosted, "osaurus-${{ matrix.environment }}"]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/install-osaurus
        with:
          repository: ${{ vars.OSAURUS_GIT_URL }}
          commit: ${{ vars.OSAURUS_GIT_REV }}
      # Exit code 2 fails the job when the store differs from the repository, and 1 when it breaks the policy.
      - name: Compare the store with the repository
        env:
          ENVIRONMENT: ${{ matrix.environment }}
        run: |
          status=0
          osaurus config plan "environments/$ENVIRONMENT.yaml" --prune --policy policy.yaml --detailed-exitcode \
            --format markdown >>"$GITHUB_STEP_SUMMARY" || status=$?
          if [ "$status" = 1 ]; then
            echo '**There is no plan: the store breaks the policy, or the document has errors.** See the log.' >>"$GITHUB_STEP_SUMMARY"
          fi
          exit "$status"
