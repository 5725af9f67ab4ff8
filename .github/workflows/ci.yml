name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  stage:
    name: ${{ matrix.stage }} on Java ${{ matrix.java }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        # The stages of .ci/run, but for rdma, which needs a Debian machine.
        stage: [generated, api, test, slow, faults, native, tools, consumers, examples]
        java: ["22", "25"]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          # The api stage builds the released commit.
          fetch-depth: 0
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: ${{ matrix.java }}
          cache: maven
      - uses: actions/cache@v4
        with:
          path: ~/.cache/nccl4j
          key: tools-${{ matrix.stage }}-${{ hashFiles('scripts/lib/tools.sh', 'jextract-config/versions.sh') }}
      # The runner's own conda fetches the pinned tools.
      - run: CONDA_EXE="$CONDA/bin/conda" bash .ci/run ${{ matrix.stage }}
