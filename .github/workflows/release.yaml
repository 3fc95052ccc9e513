name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

concurrency: release-${{ github.ref }}

env:
  # GitHub's own registry, unless the repository's variable REGISTRY names another.
  DESTINATION: ${{ vars.REGISTRY || 'ghcr.io' }}/${{ vars.REGISTRY_OWNER || github.repository_owner }}

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      BERTH_BASE: docker.io/library/debian:bookworm-slim
      BERTH_ARTIFACTS: ${{ github.workspace }}/build-artifacts
      BERTH_MAINTAINER: ${{ vars.MAINTAINER }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Check the tag against the version
        run: deploy/release/version "$GITHUB_REF_NAME"
      - name: Build
        run: |
          sudo deploy/install-dependencies artifacts
          sudo --preserve-env=BERTH_BASE,BERTH_MAINTAINER deploy/release/build \
            "$GITHUB_REF_NAME" "$DESTINATION" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$BERTH_ARTIFACTS"
      - name: Test what was built
        run: sudo --preserve-env=BERTH_BASE,BERTH_ARTIFACTS tests/run artifacts
      - uses: actions/upload-artifact@v6
        with:
          name: release
          path: build-artifacts
          if-no-files-found: error

  # Only this job may write, and it runs nothing that was built.
  publish:
    needs: build
    runs-on: ubuntu-24.04 # It comes with skopeo and gh.
    timeout-minutes: 20
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          name: release
          path: build-artifacts
      - name: Push the image and the chart
        env:
          REGISTRY_USER: ${{ vars.REGISTRY_USER || github.actor }}
          # GitHub's token never goes to another registry.
          REGISTRY_PASSWORD: ${{ !vars.REGISTRY && github.token || secrets.REGISTRY_PASSWORD }}
        run: deploy/release/publish build-artifacts "$DESTINATION"
      - name: Publish the files
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release create "$GITHUB_REF_NAME" build-artifacts/* --verify-tag --title "Berth ${GITHUB_REF_NAME#v}" \
            --notes "Read the [upgrade notes]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/docs/run/upgrade-notes.md) first."
