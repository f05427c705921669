- name: Fetch redress
  shell: sh
  working-directory: .
  env:
    # Its repository, and a release's tag or a commit. A fork's pull request gets no variables, and uses what is in the quotes.
    REDRESS_GIT: ${{ vars.REDRESS_GIT || '<url>' }}
    REDRESS_REV: ${{ vars.REDRESS_REV || '<revision>' }}
  # Inside .git, it is no part of the change.
  run: |
    git init --quiet .git/redress
    cd .git/redress
    git config remote.origin.url "${REDRESS_GIT:?is empty, so write it in this workflow}"
    git fetch --quiet --depth 1 origin "${REDRESS_REV:-HEAD}"
    git checkout --quiet FETCH_HEAD
- name: Install redress
  uses: ./.git/redress # zizmor: ignore[self-repository] It is not of this repository.
  with:
    args: ""
