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
    permissions: { checks: write, contents: write, issues: read, pull-requests: write, statuses: write, id-token: write }
    steps:
      # It warns that the workspace is empty, which does no harm.
      - uses: google-github-actions/auth@v3 # zizmor: ignore[unpinned-uses] pin it to a commit
        # A fork's run gets no OIDC token, and is skipped below. A merge queue's run needs none.
        if: github.secret_source == 'Actions' && !github.event.merge_group
        with:
          project_id: ${{ vars.GOOGLE_CLOUD_PROJECT }}
          workload_identity_provider: ${{ vars.GOOGLE_WORKLOAD_IDENTITY_PROVIDER }}
      - uses: OWNER/pr-debate@v1 # zizmor: ignore[unpinned-uses] pin your copy to a commit
        env:
          GOOGLE_CLOUD_LOCATION: global
        with:
          debater: vertex:claude-sonnet-5-5
          judge: vertex:google/gemini-3.1-pro-preview
