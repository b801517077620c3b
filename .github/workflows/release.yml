# Builds the SDKs' native libraries for every platform, and attaches the packages to a tag's release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  libraries:
    strategy:
      matrix:
        include:
          # An old system gives libraries that load on more of them.
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-22.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-22.04-arm }
          - { target: aarch64-linux-android, runner: ubuntu-22.04 }
          - { target: x86_64-pc-windows-msvc, runner: windows-latest }
          - { target: aarch64-apple-darwin, runner: macos-latest }
          - { target: x86_64-apple-darwin, runner: macos-latest }
          - { target: aarch64-apple-ios, runner: macos-latest }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      IPHONEOS_DEPLOYMENT_TARGET: "13.0"
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Use Android's compiler
        if: endsWith(matrix.target, 'android')
        run: |
          tools=$ANDROID_NDK_LATEST_HOME/toolchains/llvm/prebuilt/linux-x86_64/bin
          {
            echo "CC_aarch64_linux_android=$tools/aarch64-linux-android24-clang"
            echo "AR_aarch64_linux_android=$tools/llvm-ar"
            echo "CARGO_TARGET_AARCH64_LINUX_ANDROID_LINKER=$tools/aarch64-linux-android24-clang"
            echo "CARGO_TARGET_AARCH64_LINUX_ANDROID_RUSTFLAGS=-Clink-arg=-Wl,-z,max-page-size=16384"
          } >>"$GITHUB_ENV"
      - name: Build
        working-directory: sdk
        run: |
          rustup toolchain install 1.95 --profile minimal --target "$TARGET"
          cargo +1.95 build --locked --release --target "$TARGET" --package muster-sdk --package muster-godot
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/sdk/${{ matrix.target }}/release/*muster_*.*
          if-no-files-found: error

  packages:
    needs: libraries
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: ${{ runner.temp }}/libraries
      - name: Package
        run: |
          rustup toolchain install 1.95 --profile minimal --target wasm32-unknown-unknown
          npm install --global typescript@5.9.3 esbuild@0.28.0
          RUSTUP_TOOLCHAIN=1.95 sdk/package --libraries "$RUNNER_TEMP/libraries"
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: target/sdk/packages
      - name: Publish
        if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --notes-file CHANGELOG.md target/sdk/packages/*
