name: kind

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  e2e:
    name: Kubernetes ${{ matrix.kubernetes }}
    strategy:
      fail-fast: false
      matrix:
        # Each node image goes with the release of kind that it was built for.
        include:
          - kubernetes: v1.34.3
            kind: v0.31.0
            digest: sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48
          - kubernetes: v1.35.0
            kind: v0.31.0
            digest: sha256:452d707d4862f52530247495d180205e029056831160e22870e37e3f6c1ac31f
          - kubernetes: v1.36.1
            kind: v0.32.0
            digest: sha256:3489c7674813ba5d8b1a9977baea8a6e553784dab7b84759d1014dbd78f7ebd5
          - kubernetes: v1.37.0
            kind: v0.33.0
            digest: sha256:a1ed56cfb0e7b93589bdf97c8cd566405a265939e3620fc4f5de89adff580ae5
    env:
      KIND_VERSION: ${{ matrix.kind }}
      BERTH_KIND_IMAGE: kindest/node:${{ matrix.kubernetes }}@${{ matrix.digest }}
    # This runner comes with Docker, Go and kubectl.
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # The upgrade test builds an earlier release.
          persist-credentials: false
      - name: Install kind and pytest
        timeout-minutes: 8
        run: |
          GOBIN="$RUNNER_TEMP/bin" go install "sigs.k8s.io/kind@$KIND_VERSION"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
          sudo apt-get -qq update
          sudo apt-get -qq install python3-pytest
      - name: Check that this kind hides the runner's own
        run: |
          kind version
          [[ $(kind version) == "kind $KIND_VERSION "* ]]
      # The job's time-out would kill the script. This one comes first, and leaves it time to save the logs.
      - name: Run the end-to-end suite
        run: |
          BERTH_E2E_PREVIOUS=$(tests/e2e/previous-release)
          export BERTH_E2E_PREVIOUS
          timeout --verbose --kill-after=8m 40m tests/run --kind
      - name: Keep the cluster's logs
        if: failure() || cancelled()
        uses: actions/upload-artifact@v6
        with:
          name: kind-logs-${{ matrix.kubernetes }}
          path: build-kind-logs
