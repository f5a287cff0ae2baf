# Builds every recipe each night, and keeps the wheels as artifacts. Nothing is published.
#
# GitHub stops a job on its own runners after six hours, and full TensorFlow cannot be counted on
# to compile in that time on their four cores. So it is built only for an architecture whose runner
# is named in a repository variable:
#
#   AARCH64_RUNNER  the label of a native arm64 runner with Docker or Podman
#   X86_64_RUNNER   the same for x86_64
#
# A runner that keeps its home folder keeps the cache, and compiles only what has changed.
name: nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
    inputs:
      recipes:
        description: Full TensorFlow recipes, with spaces between them (default is all)

permissions:
  contents: read

concurrency: nightly

jobs:
  matrix:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    outputs:
      builds: ${{ steps.list.outputs.builds }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Pair each recipe with each architecture that has a runner
        id: list
        env:
          RECIPES: ${{ inputs.recipes }}
          AARCH64: ${{ vars.AARCH64_RUNNER }}
          X86_64: ${{ vars.X86_64_RUNNER }}
        run: |
          all=$(basename -s .py recipes/tf_*.py | sed 's/^tf_//; s/_/./')
          builds=$(jq -nc --arg recipes "${RECIPES:-$all}" '[
            ({arch: "aarch64", runner: env.AARCH64}, {arch: "x86_64", runner: env.X86_64})
            | select(.runner != "") | .recipe = ($recipes | scan("\\S+"))
          ]')
          echo "builds=$builds" >>"$GITHUB_OUTPUT"
          if [ "$builds" = "[]" ]; then
            echo "::notice::Set AARCH64_RUNNER or X86_64_RUNNER to build full TensorFlow."
          fi

  tensorflow:
    name: ${{ matrix.recipe }} for ${{ matrix.arch }}
    needs: matrix
    if: needs.matrix.outputs.builds != '[]'
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.matrix.outputs.builds) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 1380
    env:
      RECIPE: ${{ matrix.recipe }}
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: ./bootstrap nox -s "build-$RECIPE" -- --arch "$ARCH" --mode native
      - name: Keep the wheels that were finished, and their receipts
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: wheels-${{ matrix.recipe }}-${{ matrix.arch }}
          path: wheelhouse
          compression-level: 0
          retention-days: 7
      - name: Keep the logs
        if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: logs-${{ matrix.recipe }}-${{ matrix.arch }}
          path: ~/.cache/tfwheels/logs
          retention-days: 7

  # These two run in Debian, whose mirror supplies the sources.
  lite:
    name: lite-2.14 for ${{ matrix.arch }}
    strategy:
      fail-fast: false
      matrix:
        arch: [aarch64, x86_64]
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: ./bootstrap nox -s build-lite-2.14 -- --arch ${{ matrix.arch }}
      - uses: actions/upload-artifact@v7
        with:
          name: wheels-lite-2.14-${{ matrix.arch }}
          path: wheelhouse
          compression-level: 0
          retention-days: 7

  # A new release of some requirement can break a wheel whose recipe has not changed.
  rehearsals:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: ./bootstrap --dev nox -s proofs -- tests/proofs/test_rehearsals.py
