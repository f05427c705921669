# These take the place of the jobs `redress` and `redress-comment` in .gitlab/redress.yml.
redress-shard:
  extends: .redress
  needs: [redress-build]
  parallel: 4
  variables:
    GIT_DEPTH: 0
    # Keeps the job's token out of .git/config, where the tests could read it.
    FF_GIT_URLS_WITHOUT_TOKENS: "true"
  script:
    - unset GITLAB_TOKEN
    - .redress-tool/bin/redress triage --install --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --format json > ".redress-tool/shard-$CI_NODE_INDEX.json"
  artifacts:
    when: always
    paths: [.redress-tool/shard-*.json]

redress-merge:
  extends: .redress
  needs: [redress-build, redress-shard]
  when: always
  script:
    - .redress-tool/bin/redress merge --gate=all .redress-tool/shard-*.json > run.json
  after_script:
    - .redress-tool/bin/redress comment run.json
