name: Install usher
description: Puts the usher command on PATH, from a release of this repository.
inputs:
  version:
    description: Such as 0.2.0. The default is the version that this action was released with.
    required: false
runs:
  using: composite
  steps:
    - shell: bash
      env:
        VERSION: ${{ inputs.version }}
        # It is empty where the repository uses its own action.
        REPOSITORY: ${{ github.action_repository || github.repository }}
      run: |
        version=${VERSION:-$(sed -n '/^version = /{s/.*"\(.*\)".*/\1/p;q;}' "$GITHUB_ACTION_PATH/Cargo.toml")}
        version=${version#v}
        "$GITHUB_ACTION_PATH/.ci/install" "$GITHUB_SERVER_URL/$REPOSITORY/releases/download/v$version" "$version" "$RUNNER_TEMP/usher"
        echo "$RUNNER_TEMP/usher" >>"$GITHUB_PATH"
