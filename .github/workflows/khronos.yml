name: Look for a new Khronos release

on:
  schedule:
    - cron: "17 6 * * 1"
  workflow_dispatch:

permissions:
  contents: read
  issues: write

jobs:
  look:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - name: Open an issue with the diff, once for each tag
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          newest=$(git ls-remote --tags --refs --sort=version:refname https://github.com/KhronosGroup/OpenCL-Docs |
            sed -n 's|.*refs/tags/\(v[0-9][0-9.]*\)$|\1|p' | tail -n 1)
          test -n "$newest"
          if grep --quiet --fixed-strings "\"$newest\" =" registry/releases.toml; then
            exit 0
          fi
          title="Update to OpenCL-Docs $newest"
          known=$(gh issue list --state all --search "\"$title\" in:title" --json title --jq '.[].title')
          if grep --quiet --line-regexp --fixed-strings "$title" <<<"$known"; then
            exit 0
          fi
          current=$(sed -n 's/^default = "\(.*\)"/\1/p' registry/releases.toml)
          cargo xtask diff "$current" "$newest" --format markdown >diff.md
          { echo "Run \`cargo xtask update $newest\`; see docs/updating.md."; echo; head -c 60000 diff.md; } >body.md
          gh issue create --title "$title" --body-file body.md
