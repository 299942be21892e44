name: Audit

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:
    inputs:
      paths:
        description: Files to audit, as comma-separated patterns
      ref:
        description: The branch, tag or commit to read them at

permissions: {}

concurrency: pr-debate-audit

jobs:
  audit:
    name: Audit
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # the report branch
      issues: write # the result
      security-events: write # on a public repository, the security findings
    steps:
      - uses: OWNER/pr-debate@v1 # zizmor: ignore[unpinned-uses] a placeholder; pin your copy to a commit
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          paths: ${{ inputs.paths || 'src/auth/**' }}
          ref: ${{ inputs.ref }}
          issue: true
