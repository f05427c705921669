# Include this file from .gitlab-ci.yml, and set two CI variables:
#   REDRESS_GIT   the git URL that redress is built from
#   GITLAB_TOKEN  a project access token with the `api` scope, since CI_JOB_TOKEN cannot post notes
.redress:
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"

redress-build:
  extends: .redress
  # Its C library must be no newer than that of the image that runs your tests.
  image: rust:1.95-bullseye
  cache:
    key: redress
    paths: [.redress-tool]
  script:
    - cargo install --locked --root .redress-tool --git "$REDRESS_GIT" redress
    - echo '*' > .redress-tool/.gitignore
  artifacts:
    paths: [.redress-tool]

# Give it the image and services that your tests need. Add --gate to fail on what the change broke.
redress:
  extends: .redress
  needs: [redress-build]
  variables:
    GIT_DEPTH: 0
  script:
    - .redress-tool/bin/redress triage --install --post-comment
  after_script:
    - .redress-tool/bin/redress render --format html > redress.html
  artifacts:
    when: always
    expose_as: redress
    paths: [redress.html]
