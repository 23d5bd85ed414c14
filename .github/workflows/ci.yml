name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  package:
    name: ${{ matrix.targets }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        # A newer Ubuntu would make the addon need a newer C library than llama.cpp's binaries do.
        include:
          - { runner: ubuntu-22.04, targets: linux-x64 universal }
          - { runner: ubuntu-22.04-arm, targets: linux-arm64 }
          - { runner: macos-15, targets: darwin-arm64 }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 20
          cache: npm
      - name: Install what the tests and the package check use
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes bubblewrap libvulkan1 llvm mesa-vulkan-drivers strace unzip
      - run: .ci/run
      - run: npm run package -- ${{ matrix.targets }}
      - run: npm run package:check -- ${{ matrix.targets }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.targets }}
          path: "*.vsix"
          if-no-files-found: error
