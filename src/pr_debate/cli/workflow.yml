name: Debate

on:
  pull_request:
    # Add `labeled` and `unlabeled` if you set `skip-labels`.
    types: [opened, reopened, synchronize, ready_for_review, edited]
  issue_comment: # zizmor: ignore[dangerous-triggers] a pull request is only read, never checked out or run
    types: [created]
  pull_request_review_comment:
    types: [created]
  merge_group:
  workflow_dispatch:
    inputs:
      topic:
        description: A question or topic to debate
      pr:
        description: The number of a pull request
      range:
        description: Commits to audit, as BASE..HEAD
      paths:
        description: Files to audit, as comma-separated patterns
      mode:
        description: The format, such as pro-con or challenge
      agents:
        description: How many debaters, from 2 to 5
      rounds:
        description: The most rounds, from 1 to 10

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
      - uses: OWNER/pr-debate@v1 # zizmor: ignore[unpinned-uses] a placeholder; pin your copy to a commit
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}

  manual:
    name: Manual run
    if: github.event_name == 'workflow_dispatch'
    concurrency:
      group: pr-debate-${{ !inputs.paths && inputs.pr || github.run_id }}
      queue: max
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      checks: write # the verdict on a pull request
      contents: write # the report branch
      issues: read # the issues that a pull request closes
      pull-requests: write # comments
      security-events: write # on a public repository, an audit's security findings
      statuses: write # the verdict, as the status to require
    steps:
      - uses: OWNER/pr-debate@v1 # zizmor: ignore[unpinned-uses] a placeholder; pin your copy to a commit
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          topic: ${{ inputs.topic }}
          pr: ${{ inputs.pr }}
          range: ${{ inputs.range }}
          paths: ${{ inputs.paths }}
          mode: ${{ inputs.mode }}
          agents: ${{ inputs.agents }}
          rounds: ${{ inputs.rounds }}
