# Builds one recipe of full TensorFlow for one architecture, on GitHub's own runners.
#
# GitHub ends a job after six hours, which is less than a build takes. So the build is a chain of
# stages. Each stops in time and saves what it has compiled, and the next one goes on from there.
# The stages that follow the one that finishes are skipped. docs/how-to/hosted-ci.md has the settings.
name: tensorflow

on:
  workflow_call:
    inputs:
      recipe: { type: string, required: true }
      arch: { type: string, required: true }
  workflow_dispatch:
    inputs:
      recipe: { type: string, required: true, description: "A recipe, such as 2.22" }
      arch: { type: choice, options: [aarch64, x86_64], description: The architecture }

permissions:
  contents: read

jobs:
  stage-1:
    uses: ./.github/workflows/stage.yml
    with: { stage: 1, recipe: "${{ inputs.recipe }}", arch: "${{ inputs.arch }}" }
    secrets: inherit
  stage-2:
    needs: stage-1
    if: needs.stage-1.outputs.stopped == 'true'
    uses: ./.github/workflows/stage.yml
    with: { stage: 2, recipe: "${{ inputs.recipe }}", arch: "${{ inputs.arch }}" }
    secrets: inherit
  stage-3:
    needs: stage-2
    if: needs.stage-2.outputs.stopped == 'true'
    uses: ./.github/workflows/stage.yml
    with: { stage: 3, recipe: "${{ inputs.recipe }}", arch: "${{ inputs.arch }}" }
    secrets: inherit
  stage-4:
    needs: stage-3
    if: needs.stage-3.outputs.stopped == 'true'
    uses: ./.github/workflows/stage.yml
    with: { stage: 4, recipe: "${{ inputs.recipe }}", arch: "${{ inputs.arch }}" }
    secrets: inherit
  stage-5:
    needs: stage-4
    if: needs.stage-4.outputs.stopped == 'true'
    uses: ./.github/workflows/stage.yml
    with: { stage: 5, recipe: "${{ inputs.recipe }}", arch: "${{ inputs.arch }}" }
    secrets: inherit
  stage-6:
    needs: stage-5
    if: needs.stage-5.outputs.stopped == 'true'
    uses: ./.github/workflows/stage.yml
    with: { stage: 6, recipe: "${{ inputs.recipe }}", arch: "${{ inputs.arch }}" }
    secrets: inherit
  stage-7:
    needs: stage-6
    if: needs.stage-6.outputs.stopped == 'true'
    uses: ./.github/workflows/stage.yml
    with: { stage: 7, recipe: "${{ inputs.recipe }}", arch: "${{ inputs.arch }}" }
    secrets: inherit
  stage-8:
    needs: stage-7
    if: needs.stage-7.outputs.stopped == 'true'
    uses: ./.github/workflows/stage.yml
    with: { stage: 8, recipe: "${{ inputs.recipe }}", arch: "${{ inputs.arch }}" }
    secrets: inherit

  out-of-stages:
    needs: stage-8
    if: needs.stage-8.outputs.stopped == 'true'
    runs-on: ubuntu-24.04
    steps:
      - run: |
          echo "::error::The build is not finished. Run the workflow again, and it goes on from here."
          exit 1
