# Checks a policy in each pull request, and posts what the change does to packets.
# Copy it to .github/workflows/, set POLICY, and set the repository variable XDPP_SOURCE to
# where pip can get xdpp, such as a git URL pinned to a commit.
name: Review the policy

on: pull_request

permissions:
  contents: read
  pull-requests: write

env:
  POLICY: edge.xdpp

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the merge commit, and the base that is its first parent
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install xdpp
        id: install
        run: pip install "$XDPP_SOURCE"
        env:
          XDPP_SOURCE: ${{ vars.XDPP_SOURCE }}

      - name: Prove the assertions, and annotate the warnings
        run: xdpp check --strict --format github "$POLICY"

      - name: Check the layout
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: xdpp fmt --check .

      # Runs after a failed check too, when the diff matters most. Exit 1 only means "different".
      - name: Work out what changes
        id: diff
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: |
          xdpp diff --base HEAD^1 "$POLICY" --format markdown > "$RUNNER_TEMP/diff.md" || [ $? -eq 1 ]
          cat "$RUNNER_TEMP/diff.md" >> "$GITHUB_STEP_SUMMARY"

      # A pull request from a fork has a read-only token, and gets the job summary alone.
      - name: Post it
        if: >-
          ${{ !cancelled() && steps.diff.outcome == 'success'
          && github.event.pull_request.head.repo.full_name == github.repository }}
        run: gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/diff.md" --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
