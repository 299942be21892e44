name: Debate
on:
  pull_request:
  merge_group:
  issue_comment: # zizmor: ignore[dangerous-triggers] the pull request is read, never run
    types: [created]
  pull_request_review_comment:
    types: [created]
permissions: {}
jobs:
  review:
    if: github.event.pull_request || github.event.merge_group || github.event.comment.body == '/debate' || startsWith(github.event.comment.body, '/debate ')
    concurrency:
      group: debate-${{ github.event.pull_request.number || github.event.issue.number || github.run_id }}
      queue: max
    runs-on: ubuntu-latest
    permissions: { checks: write, contents: write, issues: read, pull-requests: write, statuses: write }
    steps:
      - uses: docker://ghcr.io/owner/pr-debate:v1 # zizmor: ignore[unpinned-images] pin it by digest
        with:
          github-token: ${{ github.token }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
