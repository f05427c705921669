- id: redress-safety
  name: tests say whether they write data
  description: Runs `redress safety check` on the tests that a commit touches. Its first run installs redress.
  entry: packaging/pre-commit.sh safety check --changed HEAD --format text
  language: script
  pass_filenames: false
- id: redress-safety-installed
  name: tests say whether they write data
  description: The same, with the redress that is on the PATH.
  entry: redress safety check --changed HEAD --format text
  language: system
  pass_filenames: false
