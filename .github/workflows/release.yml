# A tag such as v0.1.0 builds the binaries, and makes a release of them and of a Maven repository with the plugin.
name: release

on:
  push:
    tags: ["v*"]

jobs:
  binary:
    strategy:
      matrix:
        include:
          # `platform` is the classifier that the Gradle plugin asks for.
          - { os: ubuntu-22.04, platform: linux-x86_64 }
          - { os: ubuntu-22.04-arm, platform: linux-aarch64 }
          - { os: macos-latest, platform: mac-aarch64 }
          - { os: macos-15-intel, platform: mac-x86_64 }
          - { os: windows-latest, platform: windows-x86_64, suffix: .exe }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - run: cargo test --locked
      - run: cargo build --locked --release
      - run: cp target/release/shrinker${{ matrix.suffix }} shrinker-${{ matrix.platform }}.exe
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: shrinker-${{ matrix.platform }}.exe

  release:
    needs: binary
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - run: .ci/check-installs
      - uses: actions/download-artifact@v4
        with:
          path: binaries
          merge-multiple: true
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 25
      - uses: gradle/actions/setup-gradle@v4
        with:
          gradle-version: 9.3.1
      - run: gradle -p gradle-plugin -Pbinaries="$PWD/binaries" :publishAllPublicationsToLocalRepository
      - name: Pack
        run: |
          mkdir dist
          (cd gradle-plugin/build/repository && zip -qr ../../../dist/maven-repository.zip .)
          cp binaries/shrinker-windows-* dist
          for binary in binaries/shrinker-{linux,mac}-*; do
            install "$binary" shrinker
            tar -czf "dist/$(basename "$binary" .exe).tar.gz" shrinker LICENSE-*
          done
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
