name: Debate

on:
  pull_request:
    types: [opened, reopened, synchronize, ready_for_review, edited]
  issue_comment: # zizmor: ignore[dangerous-triggers] a pull request is only read, never checked out or run
    types: [created]
  pull_request_review_comment:
    types: [created]
  merge_group:

permissions: {}

jobs:
  review:
    # Never name a job `pr-debate` or `pr-debate/gate`. Those are the gate, and a skipped job counts as passed.
    name: Review
    if: >-
      (github.event_name == 'pull_request' && (github.event.action != 'edited' || github.event.changes.base))
      || github.event_name == 'merge_group'
      || (github.event.comment.in_reply_to_id && github.event.comment.user.type != 'Bot'
        && github.event.pull_request.head.repo.full_name == github.repository)
      || (github.event.issue.pull_request && github.event.comment.user.type != 'Bot' && (
        github.event.comment.body == '/debate'
        || startsWith(github.event.comment.body, '/debate ')
        || startsWith(github.event.comment.body, fromJSON('"/debate\n"'))
        || startsWith(github.event.comment.body, fromJSON('"/debate\r"'))))
    # On the job, so that a comment which fails the `if` never joins the queue. Runs on one pull request
    # take turns, and with `queue: max` none is dropped.
    concurrency:
      group: pr-debate-${{ github.event.pull_request.number || github.event.issue.number || github.run_id }}
      queue: max
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      checks: write # the verdict
      contents: write # the report branch, and resolving threads
      issues: read # the issues that a pull request closes
      pull-requests: write # comments and reactions
      statuses: write # the verdict, as the status to require
    steps:
      # The default branch's Action, so that a pull request's version of it never runs with the secrets.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] that syntax would run the version in the pull request
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
