# Include this file from .gitlab-ci.yml. Set the CI variable GITLAB_TOKEN to a project access token with the `api` scope,
# since CI_JOB_TOKEN cannot post notes.
# <notes>
.redress:
  # <stage>
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"

# For the jobs that need nothing of the project.
.redress-apart:
  extends: .redress
  # A commit that is no release is compiled. That needs a Rust image whose C library is no newer than that of your tests.
  image: <image>
  inherit:
    default: [tags]

redress-build:
  extends: .redress-apart
  needs: []
  variables:
    GIT_STRATEGY: none
    # Its repository, and a release's tag or a commit. CI variables of these names come first.
    REDRESS_GIT: "<url>"
    REDRESS_REV: "<revision>"
  cache:
    key: redress-tool
    paths: [.redress-tool/bin, .redress-tool/commit]
  script:
    - source=$(mktemp -d)
    - git init --quiet "$source"
    - git -C "$source" config remote.origin.url "${REDRESS_GIT:?is empty, so write it in this job}"
    - git -C "$source" fetch --quiet --depth 1 origin "${REDRESS_REV:-HEAD}"
    - git -C "$source" checkout --quiet FETCH_HEAD
    - sh "$source/packaging/install.sh" .redress-tool
    - echo '*' > .redress-tool/.gitignore
  artifacts:
    paths: [.redress-tool/bin, .redress-tool/.gitignore]

# With plain --gate, a failure that is proved to be at the base too leaves the job green. Then drop the review,
# which asks of a green suite whether its tests were made to agree with a bug.
redress:
  extends: .redress
  needs: [redress-build]
  # <job>
  cache:
    key: redress-results-$CI_COMMIT_REF_SLUG
    paths: [.redress/cache, .redress/.gitignore]
    when: always
  # The project's set-up is in `script`, after the token has gone.
  before_script: []
  script:
    - unset GITLAB_TOKEN
    - command -v git || apk add git || dnf install -y git || { apt-get update && apt-get install -y git; }
    - export PATH="$CI_PROJECT_DIR/.redress-tool/bin:$PATH"
    # <script>
  after_script:
    # A run that could not start must not leave an older, green comment standing.
    - >-
      [ -s .redress-tool/run.json ] ||
      echo '{"schema_version": 1, "mode": "OBSERVED", "complete": false, "classifications": []}' > .redress-tool/run.json
    - .redress-tool/bin/redress render .redress-tool/run.json --format html > redress.html
  artifacts:
    when: always
    paths: [redress.html, .redress-tool/run.json]

# It runs none of the merge request's code.
redress-comment:
  extends: .redress-apart
  needs: [redress-build, redress]
  when: always
  variables:
    GIT_STRATEGY: none
  script:
    - .redress-tool/bin/redress comment .redress-tool/run.json
