name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    # The tests' drivers are Debian 12's.
    container: rust:1.95-bookworm
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Prepare
        run: |
          git config --global --add safe.directory "$PWD"
          rustup component add clippy rustfmt
      - name: Download the pinned registries
        run: |
          sed -n 's/^"\(v[^"]*\)" = .*/\1/p' registry/releases.toml | while read -r tag; do
            cargo xtask diff "$tag" "$tag"
          done
      - run: .ci/run
