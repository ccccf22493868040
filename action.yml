name: kubeplan
description: Show on a pull request what applying its Kubernetes manifests will do.

inputs:
  path:
    description: Files or directories of manifests, one a line.
  recursive:
    description: Read directories recursively.
    default: 'true'
  kustomize:
    description: A kustomization directory.
  chart:
    description: A Helm chart directory.
  values:
    description: Values files for the chart, one a line.
  set:
    description: Values for the chart, one key=value a line.
  release:
    description: The chart's release name.
  follow:
    description: Also plan what the input's Flux and Argo CD objects deploy.
    default: 'false'
  app:
    description: Patterns for the apps to plan, one a line. With no input at all, the apps of .kubeplan.yaml are planned.
  source:
    description: Local directories that stand for sources, one URL=PATH a line.
  assume:
    description: Files or directories with objects to take as existing, one a line.
  offline:
    description: Fetch no source.
    default: 'false'
  sandbox:
    description: Plan against a throwaway control plane, which needs no credentials.
    default: 'false'
  read-only:
    description: Only read the cluster, and plan against a local replica of it.
    default: 'false'
  simulate:
    description: Also roll the change out locally, with the real controllers and scheduler.
    default: 'false'
  kube-version:
    description: The Kubernetes version of the sandbox or replica, such as 1.34.
  crds:
    description: Files or directories with CRDs for the sandbox, one a line.
  namespace:
    description: The namespace of objects that name none.
  context:
    description: The kubeconfig context.
  inventory:
    description: The inventory, as [TYPE:][NAMESPACE/]NAME.
  field-manager:
    description: The field manager that deploys.
  base:
    description: The revision to compare with; empty for none. By default, what the pull request is merged into.
    default: ':auto'
  fail-on:
    description: Actions, severities and findings that fail the check, separated by commas.
  config:
    description: The config file, if it is not .kubeplan.yaml.
  comment:
    description: Keep a comment on the pull request up to date.
    default: 'true'
  comment-id:
    description: Tells apart the comments of several plans in one job. By default, the job and its matrix values.
    default: ${{ github.job }}
  cache:
    description: Keep the build, the control plane and fetched sources between runs.
    default: 'true'
  token:
    description: The token to comment with.
    default: ${{ github.token }}

outputs:
  create:
    description: How many actions are of the type Create.
    value: ${{ steps.plan.outputs.create }}
  update:
    description: How many actions are of the type Update.
    value: ${{ steps.plan.outputs.update }}
  unchanged:
    description: How many actions are of the type Unchanged.
    value: ${{ steps.plan.outputs.unchanged }}
  delete:
    description: How many actions are of the type Delete.
    value: ${{ steps.plan.outputs.delete }}
  skip:
    description: How many actions are of the type Skip.
    value: ${{ steps.plan.outputs.skip }}
  error:
    description: How many actions are of the type Error.
    value: ${{ steps.plan.outputs.error }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.plan.outputs.report }}
  html:
    description: The path of the HTML report.
    value: ${{ steps.plan.outputs.html }}
  exit-code:
    description: kubeplan's exit code.
    value: ${{ steps.plan.outputs.exit-code }}

runs:
  using: composite
  steps:
    # actions/cache saves only after a job that passes, and a plan may well fail its job. So each cache has two steps.
    - name: Name the caches
      id: before
      if: inputs.cache == 'true'
      shell: bash
      run: node "$GITHUB_ACTION_PATH/scripts/cache-keys.js" >> "$GITHUB_OUTPUT"
    - name: Restore the build
      id: build
      if: inputs.cache == 'true'
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.before.outputs.build-path }}
        key: ${{ steps.before.outputs.build-key }}
    - name: Restore the control plane
      id: programs
      if: inputs.cache == 'true'
      uses: actions/cache/restore@v4
      with:
        path: |
          ${{ steps.before.outputs.cache-path }}/*
          !${{ steps.before.outputs.cache-path }}/sources
        key: ${{ steps.before.outputs.programs-prefix }}newest
        restore-keys: ${{ steps.before.outputs.programs-prefix }}
    - name: Restore the sources
      id: sources
      if: inputs.cache == 'true'
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.before.outputs.cache-path }}/sources
        key: ${{ steps.before.outputs.sources-prefix }}newest
        restore-keys: ${{ steps.before.outputs.sources-prefix }}
    - name: Build kubeplan
      shell: bash
      run: test -f "$GITHUB_ACTION_PATH/dist/action.js" || node "$GITHUB_ACTION_PATH/scripts/setup.js"
    - name: Save the build
      if: inputs.cache == 'true' && steps.build.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.before.outputs.build-path }}
        key: ${{ steps.before.outputs.build-key }}
    - name: Plan
      id: plan
      shell: bash
      run: exec node "$GITHUB_ACTION_PATH/dist/action.js" # so that a cancel reaches it, and not the shell
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_RECURSIVE: ${{ inputs.recursive }}
        INPUT_KUSTOMIZE: ${{ inputs.kustomize }}
        INPUT_CHART: ${{ inputs.chart }}
        INPUT_VALUES: ${{ inputs.values }}
        INPUT_SET: ${{ inputs.set }}
        INPUT_RELEASE: ${{ inputs.release }}
        INPUT_FOLLOW: ${{ inputs.follow }}
        INPUT_APP: ${{ inputs.app }}
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_ASSUME: ${{ inputs.assume }}
        INPUT_OFFLINE: ${{ inputs.offline }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_READ_ONLY: ${{ inputs.read-only }}
        INPUT_SIMULATE: ${{ inputs.simulate }}
        INPUT_KUBE_VERSION: ${{ inputs.kube-version }}
        INPUT_CRDS: ${{ inputs.crds }}
        INPUT_NAMESPACE: ${{ inputs.namespace }}
        INPUT_CONTEXT: ${{ inputs.context }}
        INPUT_INVENTORY: ${{ inputs.inventory }}
        INPUT_FIELD_MANAGER: ${{ inputs.field-manager }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_COMMENT_ID: ${{ inputs.comment-id }}
        INPUT_TOKEN: ${{ inputs.token }}
        MATRIX: ${{ toJSON(matrix) }}
    - name: Upload the HTML report
      id: upload
      if: steps.plan.outputs.html != ''
      continue-on-error: true
      uses: actions/upload-artifact@v4
      with:
        name: ${{ steps.plan.outputs.artifact }}
        path: ${{ steps.plan.outputs.html }}
        overwrite: true
    - name: Publish
      shell: bash
      run: node "$GITHUB_ACTION_PATH/dist/action.js" publish
      env:
        PLAN_DIRECTORY: ${{ steps.plan.outputs.directory }}
        REPORT_URL: ${{ steps.upload.outputs.artifact-url }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_COMMENT_ID: ${{ inputs.comment-id }}
        INPUT_TOKEN: ${{ inputs.token }}
        MATRIX: ${{ toJSON(matrix) }}
    - name: Name the caches again
      id: after
      if: inputs.cache == 'true'
      shell: bash
      run: node "$GITHUB_ACTION_PATH/scripts/cache-keys.js" >> "$GITHUB_OUTPUT"
    - name: Save the control plane
      if: steps.after.outputs.programs-key != '' && steps.after.outputs.programs-key != steps.programs.outputs.cache-matched-key
      uses: actions/cache/save@v4
      with:
        path: |
          ${{ steps.after.outputs.cache-path }}/*
          !${{ steps.after.outputs.cache-path }}/sources
        key: ${{ steps.after.outputs.programs-key }}
    - name: Save the sources
      if: steps.after.outputs.sources-key != '' && steps.after.outputs.sources-key != steps.sources.outputs.cache-matched-key
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.after.outputs.cache-path }}/sources
        key: ${{ steps.after.outputs.sources-key }}
    - name: Verdict
      shell: bash
      run: exit "$CODE"
      env:
        CODE: ${{ steps.plan.outputs.exit-code }}
