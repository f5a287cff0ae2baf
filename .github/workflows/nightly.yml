# Builds the current releases each night, and keeps the wheels as artifacts.
#
# Full TensorFlow is built for the recipes in the repository variable RECIPES, or else for the
# newest release. docs/how-to/hosted-ci.md has the other settings.
name: nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
    inputs:
      recipes:
        description: Full TensorFlow recipes, with spaces between them (default is the newest)

permissions:
  contents: read

concurrency: nightly

jobs:
  list:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    outputs:
      recipes: ${{ steps.list.outputs.recipes }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: list
        env:
          RECIPES: ${{ inputs.recipes || vars.RECIPES }}
        run: |
          newest=$(basename -s .py recipes/tf_[0-9]*.py | sed 's/^tf_//; s/_/./' | sort -V | tail -n 1)
          list=$(jq -nc --arg recipes "${RECIPES:-$newest}" '[$recipes | scan("\\S+")]')
          echo "recipes=$list" >>"$GITHUB_OUTPUT"

  tensorflow:
    name: ${{ matrix.recipe }} for ${{ matrix.arch }}
    needs: list
    strategy:
      fail-fast: false
      # GitHub cancels a job that waits 24 hours for a runner. Held back here, it is not yet waiting.
      max-parallel: 2
      matrix:
        recipe: ${{ fromJSON(needs.list.outputs.recipes) }}
        arch: [aarch64, x86_64]
    uses: ./.github/workflows/tensorflow.yml
    with:
      recipe: ${{ matrix.recipe }}
      arch: ${{ matrix.arch }}
    secrets: inherit

  # These two run in Debian, whose mirror supplies the sources.
  lite:
    name: lite-2.22 for ${{ matrix.arch }}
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
      - run: ./bootstrap nox -s build-lite-2.22 -- --arch ${{ matrix.arch }}
      - uses: actions/upload-artifact@v7
        with:
          name: wheels-lite-2.22-${{ matrix.arch }}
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
