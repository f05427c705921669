# It takes the place of the job `redress` in .gitlab/redress.yml.
redress-shard:
  extends: .redress
  needs: [redress-build]
  parallel: 4
  variables:
    GIT_DEPTH: 0
  script:
    - .redress-tool/bin/redress triage --install --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --format json > /tmp/shard.json
    - mv /tmp/shard.json "shard-$CI_NODE_INDEX.json"
  artifacts:
    paths: [shard-*.json]

redress-merge:
  extends: .redress
  needs: [redress-build, redress-shard]
  script:
    - .redress-tool/bin/redress merge shard-*.json > run.json
    - .redress-tool/bin/redress comment run.json
