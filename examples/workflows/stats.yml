name: Review statistics

on:
  schedule:
    - cron: "23 6 * * 1"
  workflow_dispatch:
    inputs:
      since:
        description: A date such as 2027-01-31, or days ago, such as 90d

permissions: {}

concurrency: pr-debate-stats

jobs:
  stats:
    name: Review statistics
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read # the report branch
    steps:
      - uses: OWNER/pr-debate@v1 # zizmor: ignore[unpinned-uses] a placeholder; pin your copy to a commit
        with:
          stats: true
          since: ${{ inputs.since || '30d' }}
