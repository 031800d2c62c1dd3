# Pushing a tag such as v0.1.0 drafts a release with a wheel and a binary for each platform.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      # On Linux this builds against an old C library, so that the result runs on clusters.
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2014"
          args: --profile dist --out wheels
      - name: Try the binary and pack it
        run: |
          mkdir dist
          cp wheels/*.whl dist
          unzip -j wheels/*.whl '*/scripts/acclint'
          test "$(./acclint --version)" = "acclint ${GITHUB_REF_NAME#v}"
          ./acclint check --isolated --exit-zero corpus/demo
          ./acclint man > acclint.1
          tar czf "dist/acclint-${{ matrix.target }}.tar.gz" acclint acclint.1 LICENSE
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  draft:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --generate-notes --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
