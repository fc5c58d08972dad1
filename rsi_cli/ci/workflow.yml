# `rsi init --ci` wrote this file. It is yours to edit, and rsi never changes it.
name: <<name>>

on:
  pull_request:
    paths:
<<paths>>
  push:
    branches: <<branches>>
    paths:
<<paths>>

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  # This is an address because rsi is not on PyPI. A package of that name there is another program.
  RSI_SOURCE: <<source>>

defaults:
  run:
    shell: bash
    working-directory: <<folder>>

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          submodules: recursive
<<install>>
      - name: Lint the harness
        run: rsi lint

  trial:
    # A trial runs the pull request's code and spends money. Forks and Dependabot get no secrets, and so no trial.
    if: >-
      github.event_name == 'pull_request'
      && github.event.pull_request.head.repo.full_name == github.repository
      && github.actor != 'dependabot[bot]'
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          submodules: recursive
          lfs: true
      - name: Fetch the base and the commits of the suite's tasks
        env:
          TOKEN: ${{ github.token }}
        run: |
          if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
            git -c "credential.helper=!f() { echo username=x-access-token; echo password=\$TOKEN; }; f" \
              fetch --quiet --unshallow --tags --no-recurse-submodules origin "$GITHUB_SHA"
          fi
      - name: Let bubblewrap make a sandbox
        run: |
          if [ "$(sysctl --ignore --values <<restriction>>)" = 1 ]; then
            sudo sysctl -w <<restriction>>=0
          fi
<<install>>
      - name: Install the agent
        run: |
          "$RUNNER_TEMP/rsi/bin/python" -P -m rsi_cli.tools <<host>> >> "$GITHUB_PATH"

      # If the project's setup or checks need a toolchain that the runner lacks, install it here.

      - name: Try the harness against the base's
        env:
          # The most dollars that one trial may spend. Each push to a pull request starts a trial.
          MAX_USD: <<max_usd>>
          # better, cheaper or no-worse
          REQUIRE: <<require>>
<<keys>>
        run: |
          # The checkout is the pull request merged into its base, so the base is the first parent.
          code=0
          rsi trial --host <<host>> --against 'HEAD^1' --require "$REQUIRE" --max-usd "$MAX_USD" --max-minutes 300 \
            --markdown --detailed-exit-codes >> "$GITHUB_STEP_SUMMARY" || code=$?
          case $code in
            0) ;;
            5) echo "The harness has not changed, so there was nothing to try." | tee -a "$GITHUB_STEP_SUMMARY"; code=0 ;;
            6) echo "::error title=Not proved::The trial did not show that the change is $REQUIRE. See the summary." ;;
            *) echo "::error title=rsi could not run::The trial did not start or did not finish. See the log and the summary." ;;
          esac
          exit $code
