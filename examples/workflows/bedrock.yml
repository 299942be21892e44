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
      - uses: aws-actions/configure-aws-credentials@v5 # zizmor: ignore[unpinned-uses] pin it to a commit
        if: github.secret_source == 'Actions' # a fork's run gets no OIDC token, and is skipped below
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: us-east-1
      - uses: OWNER/pr-debate@v1 # zizmor: ignore[unpinned-uses] pin your copy to a commit
        with:
          debater: bedrock:us.anthropic.claude-sonnet-5-5
          judge: bedrock:openai.gpt-6.2-sol
