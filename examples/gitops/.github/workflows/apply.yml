name: Apply

on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      take_over:
        description: Take over what another owner has, as after renaming the owner
        type: boolean

permissions:
  contents: read

concurrency:
  group: apply

jobs:
  apply:
    strategy:
      # In order, and production only if staging went well.
      max-parallel: 1
      matrix:
        environment: [staging, production]
    # The machine on which the agents run. It keeps its store between jobs, in the runner's data folder.
    runs-on: [self-hosted, "osaurus-${{ matrix.environment }}"]
    environment: ${{ matrix.environment }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/install-osaurus
        with:
          repository: ${{ vars.OSAURUS_GIT_URL }}
          commit: ${{ vars.OSAURUS_GIT_REV }}
      # The review of the pull request is the confirmation that --yes stands for.
      - name: Apply
        env:
          ENVIRONMENT: ${{ matrix.environment }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          TICKETS_TOKEN: ${{ secrets.TICKETS_TOKEN }}
          TAKE_OVER: ${{ inputs.take_over && 'yes' || '' }}
        run: osaurus config apply "environments/$ENVIRONMENT.yaml" --prune --policy policy.yaml --yes ${TAKE_OVER:+--take-over}
