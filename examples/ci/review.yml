# Checks a policy in each pull request, and posts what the change does to packets.
# Copy it to .github/workflows/, set POLICY, and set the repository variable XDPP_SOURCE to
# where pip can get xdpp, such as a git URL pinned to a commit.
name: Review the policy

on: pull_request

permissions:
  contents: read
  pull-requests: write

# Two runs at once could each add a comment.
concurrency:
  group: ${{ github.workflow_ref }}
  cancel-in-progress: true

env:
  POLICY: edge.xdpp

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          # The base is the merge commit's first parent. Without submodules, a depth of 2 will do.
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install xdpp
        id: install
        run: pip install "$XDPP_SOURCE" bitwuzla
        env:
          XDPP_SOURCE: ${{ vars.XDPP_SOURCE }}

      - name: Prove the assertions, and annotate the warnings
        run: xdpp check --strict --format github "$POLICY"

      # Exit 2 means undecided, as for thousands of rules. Raise --timeout, or drop the step.
      - name: Prove the bytecode
        run: xdpp prove "$POLICY"

      - name: Check the layout
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: xdpp fmt --check .

      # Runs after a failed check too, when the diff matters most. Exit 1 only means "different".
      # With no policy named, it covers each one that the pull request touches.
      - name: Work out what changes
        id: diff
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: |
          xdpp diff --base HEAD^1 --format markdown > "$RUNNER_TEMP/diff.md" || status=$?
          cat "$RUNNER_TEMP/diff.md" >> "$GITHUB_STEP_SUMMARY"
          [ "${status:-0}" -le 1 ]

      # Runs after a failed diff too, so that an earlier result does not stay up.
      # A pull request from a fork has a read-only token, and gets the job summary alone.
      - name: Post it
        if: >-
          ${{ !cancelled() && steps.diff.outcome != 'skipped'
          && github.event.pull_request.head.repo.full_name == github.repository }}
        shell: bash
        run: |
          cd "$RUNNER_TEMP"
          [ -s diff.md ] || echo "**unknown: xdpp diff failed; see the job's log**" > diff.md
          # Every workflow posts as the same bot, so a marker tells which comment is this one's.
          export MARKER="<!-- xdpp diff: $POLICY -->"
          { echo "$MARKER"; cat diff.md; } > comment.md
          # GitHub takes 65,536 characters. The cut ends at a whole line, so quoted text stays quoted.
          if [ "$(wc -c < diff.md)" -gt 65000 ]; then
            { echo "$MARKER"; printf '**Cut short; the job summary has it all.**\n\n'
              head -c 65000 diff.md | sed '$d'; } > comment.md
          fi
          issues="repos/$GITHUB_REPOSITORY/issues"
          ours=$(gh api --paginate "$issues/$NUMBER/comments" --jq '.[]
            | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER)))
            | .id' | tail -n 1)
          if [ -n "$ours" ]; then
            gh api --silent --method PATCH "$issues/comments/$ours" --field body=@comment.md
          else
            gh api --silent --method POST "$issues/$NUMBER/comments" --field body=@comment.md
          fi
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
