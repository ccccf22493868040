// Renders a chart as its install or upgrade will. Against a live cluster, Helm's own dry-run does that.
import { gzipSync } from 'node:zlib';

import { apiVersionsOf } from '../../model/capabilities.ts';
import { indexBy } from '../../model/collections.ts';
import { resourcesDefinedBy } from '../../model/crd.ts';
import { orUserError, UserError } from '../../model/errors.ts';
import { kindKey, type Resource, splitApiVersion } from '../../model/identity.ts';
import { tryParseJson } from '../../model/json-text.ts';
import {
  isRecord,
  type Json,
  type JsonObject,
  listAt,
  mapValues,
  recordAt,
  setAt,
  textAt,
  valueAt,
} from '../../model/json.ts';
import { isBuiltInGroup } from '../../model/kinds.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { count } from '../../model/words.ts';
import { secretSpots } from '../../objects/secrets/mask.ts';
import { WITHHELD } from '../../objects/secrets/secrecy.ts';
import type { InventorySource, Package } from '../../plan/rules.ts';
import type { CacheUse } from '../../renderers/cache.ts';
import { parseManifests } from '../../renderers/files/load.ts';
import { captureManifests } from '../../renderers/helm/capture.ts';
import { apiVersionsNamedIn, textsOfChart } from '../../renderers/helm/chart-texts.ts';
import { type ChartInput, valueTexts } from '../../renderers/helm/chart.ts';
import { helmVersion, makesUpValues, renderChart, runHelm } from '../../renderers/helm/helm.ts';
import { chartManifests, withHelmPhases } from '../../renderers/helm/output.ts';
import {
  callersAmong,
  IS_UPGRADE,
  LOOKUP,
  REVISION,
  TIME,
  VALUES,
} from '../../renderers/helm/template-calls.ts';
import { Variant } from '../../renderers/variants.ts';
import { type RenderContext, type ResolveContext, unreadable } from '../deployer.ts';
import { type ProxyOptions, startHelmProxy } from './proxy.ts';

export interface ReleaseJob {
  readonly input: ChartInput;
  /** The kinds that other apps add to the cluster. The input's capabilities have them too. */
  readonly arriving: readonly Resource[];
  readonly storageNamespace: string;
  readonly isUpgrade: boolean;
  /** The chart's `crds/` are applied first. */
  readonly installsCrds: boolean;
  /** With a record that is `readable`, Helm is asked for a dry-run. Otherwise `helm template` renders. */
  readonly record: 'readable' | 'hidden' | 'none';
  /** The release's own values count, and are not known. */
  readonly lacksValues?: boolean;
}

export const recordOf = ({ deployed }: ResolveContext): ReleaseJob['record'] =>
  deployed === 'record' ? 'readable' : deployed === 'hidden' ? deployed : 'none';

export interface RenderedRelease extends Pick<Package, 'manifests' | 'notices' | 'refusal'> {
  /** What `lookup` read. */
  readonly reads: readonly InventorySource[];
  /** Why the real render may differ, for a template's path. */
  unverifiedReasonOf(template: string): string | undefined;
}

export const isFromCrds = ({ template = '' }: Pick<Manifest, 'template'>): boolean =>
  /^(?:charts\/[^/]+\/)*crds\//.test(template);

/** Which subcharts are enabled is Helm's to say. The chart's own `crds/` need no render. */
async function crdsOf(input: ChartInput, use: CacheUse): Promise<Manifest[]> {
  const { chart } = input;
  const files = [...(await textsOfChart(chart.files))].filter(
    ([template]) => isFromCrds({ template }) && /\.(?:ya?ml|json)$/.test(template),
  );
  if (
    files.some(([path]) => path.startsWith('charts/')) ||
    (files.length > 0 && chart.files.has('.helmignore'))
  )
    return (await renderChart({ ...input, flags: ['--include-crds'] }, use)).filter(isFromCrds);
  return files.flatMap(([template, text]) =>
    parseManifests(text, `${chart.name}/${template}`).map((manifest) => ({ ...manifest, template })),
  );
}

/** Its keys stay, and so do the labels that a template may select it by. */
function withValuesFrom(variant: Variant, secret: JsonObject): JsonObject {
  const replace = (value: Json | undefined, form: 'base64' | 'utf8'): string =>
    variant.secret(Buffer.from(String(value), form)).toString(form);
  const copies = secretSpots({ original: { ...secret, kind: 'Secret' } as KubeObject }).filter(
    ({ before }) => before[0] === 'metadata',
  );
  const data = mapValues(recordAt(secret, 'data'), (value) => replace(value, 'base64'));
  const replaced = copies.reduce<JsonObject>(
    (object, { before }) => setAt(object, before, replace(valueAt(secret, before), 'utf8')),
    { ...secret, data },
  );
  return variant.name === 'decoy' ? replaced : secret;
}

/** A record is gzipped and in base64, and a Secret holds 1 MiB. */
function sizeRefusal(record: string, { release }: ChartInput): UserError | undefined {
  const bytes = record.length < 700_000 ? 0 : Math.ceil((gzipSync(record, { level: 9 }).length * 4) / 3);
  const message = `Helm cannot store the release ${release}: its record would have ${count(bytes, 'byte')}, and holds 1 MiB. Split the chart.`;
  return bytes > 2 ** 20 ? new UserError(message) : undefined;
}

type HelmAnswer = Pick<RenderedRelease, 'manifests' | 'refusal' | 'reads'>;

async function throughProxy({ input, isUpgrade }: ReleaseJob, options: ProxyOptions): Promise<HelmAnswer> {
  const [{ major, minor }, proxy] = [await helmVersion(), await startHelmProxy(options)];
  const command = [
    ...(options.readsObjects
      ? ['upgrade', '--install', '--dry-run=server', '--output=json']
      : ['template', major >= 4 ? '--dry-run=server' : '--validate', ...(isUpgrade ? ['--is-upgrade'] : [])]),
    // Our own dry-runs judge the fields and the ownership, each object by itself.
    '--disable-openapi-validation',
    ...(major >= 4 || minor >= 17 ? ['--take-ownership'] : []),
  ];
  try {
    const output = await orUserError(runHelm(command, input, proxy.env));
    if (output instanceof UserError) {
      proxy.failures.length = 0;
      return {
        manifests: await captureManifests(command, input, proxy.env),
        refusal: output,
        reads: proxy.reads,
      };
    }
    if (!options.readsObjects) return { manifests: chartManifests(output, input.chart), reads: [] };
    const record = tryParseJson(output.slice(output.indexOf('{')));
    if (!isRecord(record))
      throw new UserError(
        `helm printed no release for ${input.chart.name}. Check its version with "helm version".`,
      );
    const texts = [record, ...listAt(record, 'hooks')].map((part) => textAt(part, 'manifest') ?? '');
    return {
      manifests: chartManifests(texts.join('\n---\n'), input.chart),
      refusal: sizeRefusal(output, input),
      reads: proxy.reads,
    };
  } catch (error) {
    const [{ read, failure } = {}] = proxy.failures;
    if (!(error instanceof UserError) || !read || !failure) throw error;
    // The name may be made from a value that an earlier lookup read.
    const advice = failure.status === 403 ? '"kubeplan rbac" grants what a chart looks up.' : 'Plan again.';
    throw unreadable(
      options.cluster.readOnly === true && failure.status === 403,
      `${input.chart.name} looks up ${read.resource.plural}, and the server answers ${failure.status || 'nothing'}. ${advice}`,
    );
  } finally {
    proxy.close();
  }
}

/** Helm learnt to dry-run against the server in 3.13. */
const canDryRun = (): Promise<boolean> => helmVersion().then(({ major, minor }) => major >= 4 || minor >= 13);

async function askHelm(
  job: ReleaseJob,
  hasRecord: boolean,
  ownKinds: readonly Resource[],
  { variant, cluster, mayKeep }: RenderContext,
): Promise<HelmAnswer> {
  const { input, storageNamespace, isUpgrade } = job;
  const { version = '', apiVersions = [] } = input.capabilities ?? {};
  // `helm template` only adds to a list of its own, which still has versions that Kubernetes has removed.
  const asksForRemoved = apiVersionsNamedIn(await textsOfChart(input.chart.files)).some(
    (each) =>
      REMOVED_SOMEWHERE.test(each) &&
      isBuiltInGroup(splitApiVersion(each).group) &&
      !apiVersions.includes(each),
  );
  if (!cluster || (!hasRecord && !(asksForRemoved && (await canDryRun())))) {
    const flags = [...input.flags, ...(isUpgrade ? ['--is-upgrade'] : [])];
    const capabilities = { version, apiVersions: [...apiVersions, ...apiVersionsOf(ownKinds)] };
    return { manifests: await renderChart({ ...input, flags, capabilities }, { mayKeep }), reads: [] };
  }
  const options = {
    cluster: await cluster(),
    arriving: [...ownKinds, ...job.arriving],
    storageNamespace,
    readsObjects: hasRecord,
  };
  const answer = await orUserError(
    throughProxy(job, { ...options, secretFor: (secret) => withValuesFrom(variant, secret) }),
  );
  if (!(answer instanceof UserError)) return hasRecord ? answer : { ...answer, refusal: undefined };
  if (variant.name !== 'decoy') throw answer;
  // A decoy is no certificate, for one. But any chart has to work before its Secrets exist.
  return throughProxy(job, { ...options, secretFor: () => undefined });
}

/** Only alpha and beta versions have ever been removed. */
const REMOVED_SOMEWHERE = /alpha|beta/;

export async function renderRelease(job: ReleaseJob, context: RenderContext): Promise<RenderedRelease> {
  const [{ input }, { variant }] = [job, context];
  if (await makesUpValues(input)) variant.expectRandom();
  const hasRecord = job.record === 'readable' && (await canDryRun());
  const crds = job.installsCrds ? await crdsOf(input, context) : [];
  const ownKinds = resourcesDefinedBy(crds.map(({ object }) => object));
  const { manifests, refusal, reads } = await askHelm(job, hasRecord, ownKinds, context);

  const texts = await textsOfChart(input.chart.files);
  const unverifiedReasonOf = callersAmong(texts, [
    TIME,
    ...(hasRecord ? [] : [LOOKUP, REVISION]),
    ...(job.record === 'hidden' ? [IS_UPGRADE] : []),
    ...(job.lacksValues ? [VALUES] : []),
  ]);
  const looksUp =
    reads.length > 0 &&
    [...texts.values(), ...valueTexts(input.values)].some((text) => LOOKUP.pattern.test(text));
  return {
    manifests: [
      ...crds.map((manifest): Manifest => ({ ...manifest, implied: 'if-unclaimed' })),
      ...manifests.map((manifest) => ({
        ...withHelmPhases(manifest),
        unverifiedReason: unverifiedReasonOf(manifest.template ?? ''),
      })),
    ],
    notices: [],
    // The refusal of a render that saw a Secret may quote it.
    refusal:
      refusal?.withSecrets && variant.needs.decoy
        ? new UserError(`Helm refuses the release. ${WITHHELD}`, { withSecrets: refusal.withSecrets })
        : refusal,
    reads: looksUp
      ? [
          ...indexBy(
            reads,
            ({ resource, namespace, name }) => `${kindKey(resource)} ${namespace} ${name}`,
          ).values(),
        ]
      : [],
    unverifiedReasonOf,
  };
}

export const NOTHING_RENDERED: RenderedRelease = {
  manifests: [],
  notices: [],
  reads: [],
  unverifiedReasonOf: () => undefined,
};
