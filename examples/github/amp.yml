# Plans an Amp project on each pull request, and applies it on merge. Copy it to .github/workflows,
# admit it with callers.toml, and set these variables of the repository:
#
#   AMPGW_WHEEL      the URL of the wheel amp_gateway_bin, where you host it
#   AMPGW_GATEWAY    HOST:PORT
#   AMPGW_QUERY_URL  Amp's query server, for the checks. The secret AMPGW_QUERY_TOKEN is optional.
#
# The job holds no secret of the gateway: it shows GitHub's signed token.
name: amp

# Compiling needs `operator`, which may also apply. So a pull request must not decide what runs:
# `pull_request_target` takes this file from main, and its files are only ever read by `ampgw`.
# Add no step that runs them.
on:
  pull_request_target:
    branches: [main]
  push:
    branches: [main]

permissions:
  contents: read
  id-token: write
  pull-requests: write

# An apply is never cancelled, and only the newest commit waits for it.
concurrency:
  group: amp-${{ github.event.pull_request.number || 'main' }}
  cancel-in-progress: ${{ github.event_name != 'push' }}

defaults:
  run:
    shell: bash

jobs:
  amp:
    if: github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    env:
      AMPGW_GATEWAY: ${{ vars.AMPGW_GATEWAY }}
      AMPGW_TLS: "true"
      CONTROLLER: production
    steps:
      - name: Install ampgw
        env:
          WHEEL: ${{ vars.AMPGW_WHEEL }}
        run: pipx install "$WHEEL"

      # A token lasts minutes, and an apply can take hours. `ampgw` reads the file again when it must.
      - name: Get a token, and keep it fresh
        run: |
          token=$RUNNER_TEMP/ampgw-token
          renew() {
            curl -fsS -H "Authorization: bearer $ACTIONS_ID_TOKEN_REQUEST_TOKEN" \
              "$ACTIONS_ID_TOKEN_REQUEST_URL&audience=amp-gateway" | jq -er .value >"$token.new" &&
              mv "$token.new" "$token"
          }
          renew
          while sleep 60; do renew || true; done >/dev/null 2>&1 &
          echo "AMPGW_TOKEN_FILE=$token" >>"$GITHUB_ENV"

      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha || github.sha }}
          persist-credentials: false

      - name: Plan
        if: github.event_name != 'push'
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
        run: |
          plan=$RUNNER_TEMP/plan.md
          ampgw plan --controller "$CONTROLLER" --compile --strict --allow SHARED_TABLES \
            --format markdown >"$plan" || status=$?
          if [[ -s $plan ]]; then
            gh pr comment "$PULL_REQUEST" --body-file "$plan" --edit-last --create-if-none
          fi
          exit "${status:-0}"

      - name: Apply
        if: github.event_name == 'push'
        env:
          AMPGW_QUERY_URL: ${{ vars.AMPGW_QUERY_URL }}
          AMPGW_QUERY_TOKEN: ${{ secrets.AMPGW_QUERY_TOKEN }}
        run: |
          ampgw apply --controller "$CONTROLLER" --yes
          # An apply runs only the checks of what it publishes.
          if [[ -n $AMPGW_QUERY_URL ]]; then ampgw check --controller "$CONTROLLER"; fi
