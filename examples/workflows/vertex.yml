name: Debate
on:
  pull_request:
  issue_comment: # zizmor: ignore[dangerous-triggers] the pull request is read, never run
    types: [created]
permissions: {}
jobs:
  review:
    if: github.event.pull_request || github.event.comment.body == '/debate' || startsWith(github.event.comment.body, '/debate ')
    concurrency: debate-${{ github.event.pull_request.number || github.event.issue.number }}-${{ github.secret_source }}
    runs-on: ubuntu-latest
    permissions: { checks: write, contents: write, pull-requests: write, id-token: write }
    steps:
      # It warns that the workspace is empty, which does no harm.
      - uses: google-github-actions/auth@v3 # zizmor: ignore[unpinned-uses] pin it to a commit
        if: github.secret_source == 'Actions' # a fork's run gets no OIDC token, and is skipped below
        with:
          project_id: ${{ vars.GOOGLE_CLOUD_PROJECT }}
          workload_identity_provider: ${{ vars.GOOGLE_WORKLOAD_IDENTITY_PROVIDER }}
      - uses: OWNER/pr-debate@v1 # zizmor: ignore[unpinned-uses] pin your copy to a commit
        env:
          GOOGLE_CLOUD_LOCATION: global
        with:
          debater: vertex:claude-sonnet-5-5
          judge: vertex:google/gemini-3.1-pro-preview
