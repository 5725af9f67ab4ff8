name: GPU

# There is no pull_request trigger: a fork's code must never reach the self-hosted runner.
on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: gpu

jobs:
  bundle:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "25"
          cache: maven
      - run: scripts/gpu-bundle
      - uses: actions/upload-artifact@v4
        with:
          name: gpu-bundle
          path: target/gpu-bundle.tar.xz
          compression-level: 0
          retention-days: 3

  smoke:
    needs: bundle
    runs-on: [self-hosted, linux, x64, gpu]
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: gpu-bundle
          path: target
      - run: scripts/gpu-smoke
