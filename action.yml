name: kubeplan
description: Show on a pull request what applying its Kubernetes manifests will do. It needs no inputs.

inputs:
  # generated: inputs
  path:
    description: 'Files or directories of manifests, one a line.'
  recursive:
    description: 'Read directories recursively.'
    default: 'true'
  kustomize:
    description: 'A kustomization.'
  chart:
    description: 'A Helm chart: a directory, an archive, REPO/NAME or oci://….'
  values:
    description: 'Values for the chart. One a line.'
  set:
    description: 'A value for the chart. One a line.'
  release:
    description: "The release's name (default: the chart directory's)."
  exec:
    description: 'An input: what this command prints, run without a shell in a copy of each revision.'
  pass-env:
    description: 'A variable that --exec, --plugin and --helmfile may see. One a line.'
  plugin:
    description: 'What stands for an Argo CD plugin: kustomize, helm, or on the command line any command. One a line.'
  helmfile:
    description: 'An input: a helmfile, each of whose releases is an app.'
  environment:
    description: "The helmfile's environment."
  app:
    description: "Only these of the config's or the followed apps; * is any text. One a line."
  follow:
    description: "Also plan what the input's Flux and Argo CD objects deploy, to any depth."
  source:
    description: 'A local directory for a git repository, chart repository or chart. One a line.'
  assume:
    description: 'Objects to take as existing where the cluster lacks them. One a line.'
  offline:
    description: 'Fetch no source: use only this repository, --source and the cache.'
    default: 'false'
  field-manager:
    description: "Who owns the applied fields (default: kubectl, or the inventory's own tool)."
  inventory:
    description: '[TYPE:][NAMESPACE/]NAME of the record of what was applied; TYPE is configmap, resourcegroup, applyset, flux, argocd or helm.'
  context:
    description: 'The kubeconfig context.'
  namespace:
    description: 'The namespace of objects that name none.'
  read-only:
    description: 'Only read the cluster: copy what matters into a local replica, and ask that.'
  kube-version:
    description: "The version of the sandbox or replica (default for a replica: the cluster's)."
  sandbox:
    description: 'Plan against a throwaway control plane, with no cluster.'
  crds:
    description: 'CRDs to load into the sandbox. One a line.'
  schemas:
    description: 'A catalogue of schemas for kinds whose CRD the sandbox lacks, or none. One a line.'
  feature-gates:
    description: "The cluster's feature gates, as kube-apiserver takes them. One a line."
  runtime-config:
    description: 'The APIs that the cluster turns on or off, as kube-apiserver takes them. One a line.'
  api-versions:
    description: "More APIs for a chart's .Capabilities, as helm takes them. One a line."
  simulate:
    description: 'Also roll the change out locally, with the real controllers and scheduler.'
    default: 'false'
  config:
    description: 'Defaults, gates, ignore rules and masks (default: .kubeplan.yaml).'
  fail-on:
    description: 'Exit 4 on these actions, severities or findings, such as delete,danger; or none. One a line.'
  accept:
    description: 'Let this object (KIND/NAME) or app pass --fail-on, or stay unplanned; * is any text. One a line.'
  allow-incomplete:
    description: 'Do not exit 5 when something could not be planned.'
    default: 'false'
  base:
    description: 'The revision to compare with; empty for none. By default, what the pull request is merged into.'
    default: ':auto'
  target-branch:
    description: 'A branch that the change is merged into or promoted to (default: the one that --base names). One a line.'
  # end
  comment:
    description: Keep a comment on the pull request up to date.
    default: 'true'
  comment-id:
    description: Tells apart the comments of several plans in one job. By default, the job and its matrix values.
    default: ${{ github.job }}
  cache:
    description: Keep the build, the control plane, fetched sources and renders between runs.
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
  verdict:
    description: error, gate, incomplete or pass; empty if no plan could be made.
    value: ${{ steps.plan.outputs.verdict }}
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
          !${{ steps.before.outputs.cache-path }}/renders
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
    - name: Restore the renders
      id: renders
      if: inputs.cache == 'true'
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.before.outputs.cache-path }}/renders
        key: ${{ steps.before.outputs.renders-prefix }}newest
        restore-keys: ${{ steps.before.outputs.renders-prefix }}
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
        # generated: variables
        INPUT_PATH: ${{ inputs.path }}
        INPUT_RECURSIVE: ${{ inputs.recursive }}
        INPUT_KUSTOMIZE: ${{ inputs.kustomize }}
        INPUT_CHART: ${{ inputs.chart }}
        INPUT_VALUES: ${{ inputs.values }}
        INPUT_SET: ${{ inputs.set }}
        INPUT_RELEASE: ${{ inputs.release }}
        INPUT_EXEC: ${{ inputs.exec }}
        INPUT_PASS_ENV: ${{ inputs.pass-env }}
        INPUT_PLUGIN: ${{ inputs.plugin }}
        INPUT_HELMFILE: ${{ inputs.helmfile }}
        INPUT_ENVIRONMENT: ${{ inputs.environment }}
        INPUT_APP: ${{ inputs.app }}
        INPUT_FOLLOW: ${{ inputs.follow }}
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_ASSUME: ${{ inputs.assume }}
        INPUT_OFFLINE: ${{ inputs.offline }}
        INPUT_FIELD_MANAGER: ${{ inputs.field-manager }}
        INPUT_INVENTORY: ${{ inputs.inventory }}
        INPUT_CONTEXT: ${{ inputs.context }}
        INPUT_NAMESPACE: ${{ inputs.namespace }}
        INPUT_READ_ONLY: ${{ inputs.read-only }}
        INPUT_KUBE_VERSION: ${{ inputs.kube-version }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_CRDS: ${{ inputs.crds }}
        INPUT_SCHEMAS: ${{ inputs.schemas }}
        INPUT_FEATURE_GATES: ${{ inputs.feature-gates }}
        INPUT_RUNTIME_CONFIG: ${{ inputs.runtime-config }}
        INPUT_API_VERSIONS: ${{ inputs.api-versions }}
        INPUT_SIMULATE: ${{ inputs.simulate }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_ACCEPT: ${{ inputs.accept }}
        INPUT_ALLOW_INCOMPLETE: ${{ inputs.allow-incomplete }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_TARGET_BRANCH: ${{ inputs.target-branch }}
        # end
        INPUT_COMMENT: ${{ inputs.comment }}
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
          !${{ steps.after.outputs.cache-path }}/renders
        key: ${{ steps.after.outputs.programs-key }}
    - name: Save the sources
      if: steps.after.outputs.sources-key != '' && steps.after.outputs.sources-key != steps.sources.outputs.cache-matched-key
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.after.outputs.cache-path }}/sources
        key: ${{ steps.after.outputs.sources-key }}
    - name: Save the renders
      if: steps.after.outputs.renders-key != '' && steps.after.outputs.renders-key != steps.renders.outputs.cache-matched-key
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.after.outputs.cache-path }}/renders
        key: ${{ steps.after.outputs.renders-key }}
    - name: Verdict
      shell: bash
      run: exit "$CODE"
      env:
        CODE: ${{ steps.plan.outputs.exit-code }}
