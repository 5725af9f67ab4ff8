name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        java: ["22", "25"]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: ${{ matrix.java }}
          cache: maven
      - uses: actions/cache@v4
        with:
          path: ~/.cache/nccl4j
          key: tools-${{ hashFiles('scripts/lib/tools.sh', 'jextract-config/versions.sh') }}
      # The runner's own conda fetches the pinned tools.
      - run: CONDA_EXE="$CONDA/bin/conda" bash .ci/run
