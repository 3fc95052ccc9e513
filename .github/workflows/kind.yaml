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
    # This runner comes with Docker, Go and kubectl.
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install kind and pytest
        run: |
          GOBIN="$RUNNER_TEMP/bin" go install sigs.k8s.io/kind@v0.31.0
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
          sudo apt-get -qq update
          sudo apt-get -qq install python3-pytest
      - name: Run the end-to-end suite
        run: tests/run --kind
      - name: Keep the cluster's logs
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: kind-logs
          path: build-kind-logs
