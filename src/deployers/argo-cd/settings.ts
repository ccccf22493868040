// Argo CD's own configuration, from the ConfigMaps argocd-cm and argocd-cmd-params-cm. Without them, the defaults of Argo CD 3 hold.
// Follows util/settings/settings.go of Argo CD 3.4.3.
import { unique } from '../../model/collections.ts';
import { type Notice, noticeIf } from '../../model/finding.ts';
import { globMatcher, withoutBraces } from '../../model/glob.ts';
import { type GroupKind, idOf, named } from '../../model/identity.ts';
import {
  type Json,
  type JsonObject,
  listAt,
  mapValues,
  recordAt,
  textAt,
  textsAt,
} from '../../model/json.ts';
import { CONFIG_MAP } from '../../model/kinds.ts';
import { foundValue } from '../../model/lookup.ts';
import { type KubeObject, labelOf } from '../../model/object.ts';
import { parseDocuments } from '../../model/yaml/documents.ts';
import type { ResolveContext } from '../deployer.ts';
import { USUAL_NAMESPACE } from './kinds.ts';

export interface ArgoSettings {
  /** Where Argo CD runs. */
  readonly namespace: string;
  /** Undefined if argocd-cm is not known. */
  readonly data: JsonObject | undefined;
  readonly notices: readonly Notice[];
}

/** The keys that bear on what is deployed. A change to another, such as how users log in, touches no app. */
const DEPLOYMENT_KEY =
  /^(?:application\.|kustomize\.|helm\.|jsonnet\.|installationID$|globalProjects$|resource\.(?!customizations\.(?:health|actions|useOpenLibs)\.|links))/;

const TRACKING_METHOD = 'application.resourceTrackingMethod';

/** Helm's chart puts the version in a label. Otherwise only the controller's image tells. */
async function isArgoCd2(config: KubeObject, context: Pick<ResolveContext, 'find'>): Promise<boolean> {
  const label = labelOf(config, 'app.kubernetes.io/version');
  if (label) return /^v?2\./.test(label);
  const id = named(
    { group: 'apps', kind: 'StatefulSet' },
    idOf(config).namespace,
    'argocd-application-controller',
  );
  const [container] = listAt(
    foundValue(await context.find(id))?.object,
    'spec',
    'template',
    'spec',
    'containers',
  );
  return /:v2\.\d+\.\d+/.test(textAt(container, 'image') ?? '');
}

async function deploymentKeysOf(
  config: KubeObject,
  context: Pick<ResolveContext, 'find'>,
): Promise<JsonObject> {
  const data = mapValues(recordAt(config, 'data'), (value, key) =>
    DEPLOYMENT_KEY.test(key) ? value : undefined,
  );
  return !data[TRACKING_METHOD] && (await isArgoCd2(config, context))
    ? { ...data, [TRACKING_METHOD]: 'label' }
    : data;
}

export async function settingsFor(
  declaration: KubeObject,
  context: Pick<ResolveContext, 'find' | 'deployed'>,
): Promise<ArgoSettings> {
  const own = idOf(declaration).namespace;
  const namespaces = unique([own, USUAL_NAMESPACE]);
  const found = await Promise.all(
    namespaces.map((namespace) => context.find(named(CONFIG_MAP, namespace, 'argocd-cm'))),
  );
  const { object } = found.map(foundValue).find(Boolean) ?? {};
  const isHidden =
    !object &&
    (context.deployed === 'record' || context.deployed === 'hidden') &&
    found[0]?.state === 'unknown';
  return {
    namespace: object?.metadata.namespace ?? own,
    data: object && (await deploymentKeysOf(object, context)),
    notices: noticeIf(
      isHidden,
      'assumed-spec',
      "argocd-cm cannot be read, so Argo CD 3's defaults are assumed. --assume supplies it.",
    ),
  };
}

/** The controllers' flags. It is empty if argocd-cmd-params-cm is not known. */
export async function controllerParameters(
  { namespace }: ArgoSettings,
  context: Pick<ResolveContext, 'find'>,
): Promise<JsonObject> {
  const found = await context.find(named(CONFIG_MAP, namespace, 'argocd-cmd-params-cm'));
  return recordAt(foundValue(found)?.object, 'data');
}

/** A setting that is a list with commas. */
export const itemsIn = (text = ''): string[] =>
  text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);

export const yamlIn = (text: string | undefined, key: string): Json | undefined =>
  parseDocuments(text ?? '', `"${key}" of argocd-cm`)[0]?.value;

/** A setting whose text is YAML. */
export const yamlSetting = ({ data }: ArgoSettings, key: string): Json | undefined =>
  yamlIn(textAt(data, key), key);

/** In Argo CD's patterns, `*` matches any character. */
export const matchesGlob = (pattern: string, text: string): boolean =>
  withoutBraces(pattern).some((each) => globMatcher(each, '')(text));

const ALWAYS_EXCLUDED = [
  { apiGroups: ['events.k8s.io', 'metrics.k8s.io'] },
  { apiGroups: [''], kinds: ['Event'] },
  { apiGroups: ['coordination.k8s.io'], kinds: ['Lease'] },
];
/** From the argocd-cm that Argo CD 3 ships. */
const USUALLY_EXCLUDED = [{ apiGroups: ['', 'discovery.k8s.io'], kinds: ['Endpoints', 'EndpointSlice'] }];

/** Whether Argo CD is blind to a kind in the cluster at `server`. */
export function excluderOf(settings: ArgoSettings, server: string): (kind: GroupKind) => boolean {
  const fits = (rule: Json, key: string, text: string): boolean =>
    textsAt(rule, key).length === 0 || textsAt(rule, key).some((pattern) => matchesGlob(pattern, text));
  const rulesAt = (key: string): Json[] =>
    listAt(yamlSetting(settings, key)).filter((rule) => fits(rule, 'clusters', server));
  const excluded = [
    ...ALWAYS_EXCLUDED,
    ...(settings.data ? rulesAt('resource.exclusions') : USUALLY_EXCLUDED),
  ];
  const included = rulesAt('resource.inclusions');
  return ({ group, kind }) => {
    const isNamed = (rule: Json): boolean => fits(rule, 'apiGroups', group) && fits(rule, 'kinds', kind);
    return excluded.some(isNamed) || (included.length > 0 && !included.some(isNamed));
  };
}
