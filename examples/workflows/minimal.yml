name: Debate

on: pull_request

permissions: {}

concurrency: pr-debate-${{ github.event.pull_request.number }}

jobs:
  review:
    name: Review
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      checks: write # the verdict
      contents: write # the report branch, and resolving threads
      pull-requests: write # comments
    steps:
      - uses: OWNER/pr-debate@v1 # zizmor: ignore[unpinned-uses] a placeholder; pin your copy to a commit
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
