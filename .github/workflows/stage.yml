# One stage of a build of full TensorFlow. tensorflow.yml chains these.
name: stage

on:
  workflow_call:
    inputs:
      stage: { type: number, required: true }
      recipe: { type: string, required: true }
      arch: { type: string, required: true }
    outputs:
      stopped:
        description: It is "true" if the build needs another stage.
        value: ${{ jobs.build.outputs.stopped }}

permissions:
  contents: read

jobs:
  build:
    runs-on: >-
      ${{ inputs.arch == 'aarch64' && (vars.AARCH64_RUNNER || 'ubuntu-24.04-arm')
      || vars.X86_64_RUNNER || 'ubuntu-24.04' }}
    timeout-minutes: 360
    outputs:
      stopped: ${{ steps.build.outputs.stopped }}
    env:
      RECIPE: ${{ inputs.recipe }}
      ARCH: ${{ inputs.arch }}
      NAME: ${{ inputs.recipe }}-${{ inputs.arch }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Make room for the build
        if: runner.environment == 'github-hosted'
        run: sudo rm -rf /usr/share/dotnet /usr/local/lib/android /usr/local/.ghcup /opt/hostedtoolcache

      # An artifact carries the folder from stage to stage, because GitHub may evict a cache at any
      # time. The cache only carries it from one run of the workflow to the next.
      - if: inputs.stage == 1
        uses: actions/cache/restore@v4
        with:
          path: actions
          key: actions-${{ env.NAME }}-${{ github.run_id }}
          restore-keys: actions-${{ env.NAME }}-
      - if: inputs.stage > 1
        uses: actions/download-artifact@v7
        with:
          name: actions-${{ env.NAME }}
          path: actions

      - id: build
        run: |
          status=0
          ./bootstrap tfwheels build "$RECIPE" --arch "$ARCH" \
            --remote-cache actions --stop-after 5h15m || status=$?
          if [ "$status" = 75 ]; then echo stopped=true >>"$GITHUB_OUTPUT"; else exit "$status"; fi

      - name: Hand what was compiled to the next stage
        if: steps.build.outputs.stopped == 'true'
        uses: actions/upload-artifact@v7
        with:
          name: actions-${{ env.NAME }}
          path: actions
          overwrite: true
          compression-level: 1
          retention-days: 3
      - name: Keep what was compiled for the next run
        if: ${{ !cancelled() && (steps.build.outputs.stopped != 'true' || inputs.stage == 8) }}
        uses: actions/cache/save@v4
        with:
          path: actions
          key: actions-${{ env.NAME }}-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Keep the wheels that were finished, and their receipts
        if: ${{ !cancelled() && steps.build.outputs.stopped != 'true' }}
        uses: actions/upload-artifact@v7
        with:
          name: wheels-${{ env.NAME }}
          path: wheelhouse
          overwrite: true
          compression-level: 0
          retention-days: 7
      - name: Publish the wheels
        if: steps.build.outputs.stopped != 'true' && vars.PUBLISH_URL != ''
        env:
          TWINE_REPOSITORY_URL: ${{ vars.PUBLISH_URL }}
          TWINE_USERNAME: ${{ vars.PUBLISH_USERNAME }}
          TWINE_PASSWORD: ${{ secrets.PUBLISH_PASSWORD }}
        run: ./bootstrap tfwheels publish
      - name: Keep the logs
        if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: logs-${{ env.NAME }}
          path: ~/.cache/tfwheels/logs
          overwrite: true
          retention-days: 7
