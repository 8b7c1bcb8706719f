# A tag such as v0.1.0 makes a draft release, with the archive and the VS Code extension.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-latest
    # CBMC comes from Debian's mirror, as this image's apt knows it.
    container: rust:1-trixie
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Compare the tag with the version
        run: test "$GITHUB_REF_NAME" = "v$(cargo pkgid | sed 's/.*[#@]//')"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: apt-get update
      - run: scripts/release
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: target/dist
          compression-level: 0
  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --title "disprove $GITHUB_REF_NAME"
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
