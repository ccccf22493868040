// What helmfile and its hooks find in place of helm and kubectl while a plan is made. Each is a script that passes most
// calls on to the real program. Their settings come in variables, so no user's text becomes a part of a script.
import { chmodSync } from 'node:fs';
import { join } from 'node:path';

import { lazily } from '../../model/collections.ts';
import { writeTree } from '../../sources/tree.ts';
import { scratchDirectory } from '../../system/cleanup.ts';

/** `prepare` and `cleanup` hooks run even when nothing is deployed. */
const readOnly = (program: string, verbs: string): string => `#!/bin/sh
writes= dry=
for word; do
  case $word in
    ${verbs}) writes=1 ;;
    --dry-run=none | --dry-run=false) ;;
    --dry-run* | --local | --local=true) dry=1 ;;
    get | kustomize | template | plugin | pull) [ -n "$writes" ] || dry=1 ;;
  esac
done
if [ -n "$writes" ] && [ -z "$dry" ]; then cat >/dev/null; exit 0; fi
[ -n "$${program}" ] || { echo "\${0##*/}: executable file not found" >&2; exit 127; }
exec "$${program}" "$@"
`;

/**
 * `helmfile build` pulls each OCI chart and then does nothing with it, so it gets an empty one. `helmfile template` prints
 * more than the selected release if a nested helmfile has selectors of its own, so the others are dropped.
 */
const HELM_FOR_HELMFILE = `#!/bin/sh
export HELM_PLUGINS="$KUBEPLAN_HELM_PLUGINS"
command= first= second= namespace= destination=. to_files= previous=
for word; do
  case $previous in
    --kube-context | --kubeconfig) ;;
    --namespace) namespace=$word ;;
    --destination | -d | --untardir) destination=$word ;;
    *)
      case $word in
        --output-dir*) to_files=1 ;;
        -*) ;;
        *) if [ -z "$command" ]; then command=$word; elif [ -z "$first" ]; then first=$word; elif [ -z "$second" ]; then second=$word; fi ;;
      esac ;;
  esac
  previous=$word
done
case $command in
  secrets) exec cat "$second" ;;
  pull | fetch)
    if [ -z "$KUBEPLAN_RELEASE" ]; then
      mkdir -p "$destination/chart/templates"
      printf 'apiVersion: v2\\nname: chart\\nversion: 0.0.0\\n' >"$destination/chart/Chart.yaml"
      printf 'apiVersion: v1\\nkind: ConfigMap\\nmetadata:\\n  name: chart\\n' >"$destination/chart/templates/empty.yaml"
      exit
    fi ;;
  template)
    [ -n "$to_files" ] || [ "$namespace/$first" = "$KUBEPLAN_RELEASE" ] || exit 0
    [ -z "$KUBEPLAN_API_VERSIONS" ] || set -- "$@" "--api-versions=$KUBEPLAN_API_VERSIONS" ;;
esac
exec "$KUBEPLAN_HELM" "$@"
`;

const SHIMS: Readonly<Record<string, string>> = {
  'bin/kubectl': readOnly(
    'KUBEPLAN_KUBECTL',
    'apply | create | delete | patch | replace | label | annotate | scale | set | rollout | run | expose | exec | taint | cordon | drain | wait',
  ),
  'bin/helm': readOnly('KUBEPLAN_HELM', 'install | upgrade | uninstall | delete | rollback'),
  helm: HELM_FOR_HELMFILE,
  // In place of helm-secrets. The copy's files hold stand-ins already.
  'plugins/secrets/plugin.yaml': 'name: secrets\nversion: 4.6.0\ncommand: $HELM_PLUGIN_DIR/decrypt\n',
  'plugins/secrets/decrypt': '#!/bin/sh\nexec cat "$2"\n',
};

/** The directory that has them. */
export const shimDirectory = lazily((): string => {
  const { path } = scratchDirectory('kubeplan-shims-');
  writeTree(path, new Map(Object.entries(SHIMS).map(([name, text]) => [name, Buffer.from(text)])));
  for (const name of Object.keys(SHIMS)) chmodSync(join(path, name), 0o755);
  return path;
});
