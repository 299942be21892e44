- id: pr-debate
  name: pr-debate
  description: Reviews the staged change. It calls models, so it needs their keys and costs money.
  entry: pr-debate review --staged --yes
  language: python
  pass_filenames: false
  always_run: true # or a commit that only deletes files is skipped
  require_serial: true
  stages: [pre-commit, manual]
  minimum_pre_commit_version: 3.2.0
