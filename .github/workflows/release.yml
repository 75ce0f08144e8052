# Builds what people download. A pushed tag such as v0.2.0 also gets a draft release that holds the files.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { command: wheel, debian: 12, files: build/*.whl }
          - { command: page, debian: 12, files: build/shoal-bake.html }
          - { command: package, debian: 12, files: build/*.deb }
          - { command: package, debian: 13, files: build/*.deb }
    runs-on: ubuntu-latest
    container: debian:${{ matrix.debian }}
    steps:
      - uses: actions/checkout@v4
      - run: ./dev ${{ matrix.command }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.command }}-debian${{ matrix.debian }}
          path: ${{ matrix.files }}
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --title "shoal $GITHUB_REF_NAME" ./*
        env:
          GH_TOKEN: ${{ github.token }}
