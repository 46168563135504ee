# A GitHub Actions workflow that runs a recorded agent, and fails when its session exceeds a limit.
# Copy it to .github/workflows/. It expects dsh-trajectory among the repository's npm dependencies.
name: agent

on: workflow_dispatch

permissions:
  contents: read

jobs:
  agent:
    runs-on: ubuntu-latest
    env:
      TRAJECTORY_URL: ${{ vars.TRAJECTORY_URL }}
      # An `agent` key is enough: it reads only the sessions that it made.
      TRAJECTORY_KEY: ${{ secrets.TRAJECTORY_KEY }}
      SESSION: ci-${{ github.run_id }}-${{ github.run_attempt }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: npm ci

      # Your agent, which records into the session that SESSION names.
      - run: npm run agent

      - name: Put the audit report in the job summary
        if: ${{ !cancelled() }}
        run: npx --no trajectory session report "$SESSION" --format markdown >> "$GITHUB_STEP_SUMMARY"

      # --strict also fails on what the log cannot show: an unclassified tool, a missing result, missing usage.
      # A shell command may change any file, so it fails a path rule. If your agent has a shell, leave the path
      # rules out and check the working tree with `git status` instead.
      - name: Hold the session to its limits
        run: >-
          npx --no trajectory gate "$SESSION"
          --strict
          --max-errors 0
          --max-tool-calls 200
          --max-denial-rate 0.2
          --max-despite-denial 0
          --max-tokens 2000000
          --deny-path .github
          --deny-path '*.pem'
