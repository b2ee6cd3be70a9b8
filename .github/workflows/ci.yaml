name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
  # Advisories and patch releases come without a commit.
  schedule:
    - cron: "23 5 * * 1"

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          # The upgrade tests build the last release.
          fetch-depth: 0
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
          rustup default 1.95
      # The tests install the Kubernetes control plane with it.
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            target
          key: cargo-${{ runner.arch }}-${{ hashFiles('Cargo.lock') }}
          restore-keys: cargo-${{ runner.arch }}-
      - run: PATH="$RUNNER_TEMP/bin:$PATH" .ci/run

  advisories:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: EmbarkStudios/cargo-deny-action@v2
        with:
          command: check advisories

  # From 1.34 on, a test that would be skipped fails, so each of these runs standby.place too.
  supported-versions:
    strategy:
      fail-fast: false
      matrix:
        kubernetes: ["1.35", "1.36", "1.37"]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          fetch-depth: 0
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
      - name: Fetch the newest patch release
        env:
          MINOR: ${{ matrix.kubernetes }}
        run: |
          version=$(curl --fail --silent --show-error --location "https://dl.k8s.io/release/stable-$MINOR.txt")
          mkdir "$RUNNER_TEMP/kubernetes"
          cd "$RUNNER_TEMP/kubernetes"
          for program in kube-apiserver kube-controller-manager kube-scheduler kubectl; do
            curl --fail --silent --show-error --location --remote-name-all "https://dl.k8s.io/release/$version/bin/linux/amd64/$program"{,.sha256}
            sha256sum --check <<<"$(cat "$program.sha256")  $program"
            chmod +x "$program"
          done
      - run: PATH="$RUNNER_TEMP/bin:$PATH" KUBEBUILDER_ASSETS="$RUNNER_TEMP/kubernetes" tests/run

  # So that a tag is not the first to compile for them.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - run: .ci/release --only archive
        env:
          AWS_LC_SYS_PREBUILT_NASM: "1"
