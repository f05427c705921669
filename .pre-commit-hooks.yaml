- id: redress-safety
  name: tests say whether they write data
  description: Runs `redress safety check` on the tests that a commit touches. It builds redress once.
  entry: redress safety check --changed HEAD --format text
  language: rust
  pass_filenames: false
- id: redress-safety-installed
  name: tests say whether they write data
  description: The same, with the redress that is on the PATH.
  entry: redress safety check --changed HEAD --format text
  language: system
  pass_filenames: false
