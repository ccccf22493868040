// Renders a chart as its install or upgrade will. Against a live cluster, Helm's own dry-run does that.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';

import { apiVersionsOf } from '../../model/capabilities.ts';
import { indexBy } from '../../model/collections.ts';
import { resourcesDefinedBy } from '../../model/crd.ts';
import { orUserError, UserError } from '../../model/errors.ts';
import { kindKey, splitApiVersion } from '../../model/identity.ts';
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
import { parseManifests } from '../../renderers/files/load.ts';
import { captureManifests } from '../../renderers/helm/capture.ts';
import { valueFlags } from '../../renderers/helm/chart.ts';
import { type HelmRun, helmVersion, runHelm, templateChart } from '../../renderers/helm/helm.ts';
import { chartManifests, withoutHooks } from '../../renderers/helm/output.ts';
import {
  callersAmong,
  callsRandom,
  chartCallsRandom,
  IS_UPGRADE,
  LOOKUP,
  REVISION,
  TIME,
  VALUES,
} from '../../renderers/helm/template-calls.ts';
import { Variant } from '../../renderers/variants.ts';
import { type Site, unreadable } from '../deployer.ts';
import { apiVersionsNamedIn } from '../reading.ts';
import { type ProxyOptions, startHelmProxy } from './proxy.ts';

export interface ReleaseRun extends HelmRun {
  readonly storageNamespace: string;
  readonly isUpgrade: boolean;
  /** The chart's `crds/` are applied first. */
  readonly installsCrds: boolean;
  /** Whether Helm can be asked for a dry-run. If not, `helm template` renders. */
  readonly hasRecord: boolean;
  /** The release's own values count, and are not known. */
  readonly lacksValues?: boolean;
}

export interface RenderedRelease extends Pick<Package, 'manifests' | 'notices' | 'refusal'> {
  /** What `lookup` read. */
  readonly reads: readonly InventorySource[];
  /** Why the real render may differ, for a template's path. */
  unverifiedReasonOf(template: string): string | undefined;
}

export const isFromCrds = ({ template = '' }: Pick<Manifest, 'template'>): boolean =>
  /^(?:charts\/[^/]+\/)*crds\//.test(template);

/** Which subcharts are enabled is Helm's to say. The chart's own `crds/` need no render. */
async function crdsOf(run: ReleaseRun, site: Site): Promise<Manifest[]> {
  const files = [...run.chart.files].filter(
    ([template]) => isFromCrds({ template }) && /\.(?:ya?ml|json)$/.test(template),
  );
  if (
    files.some(([path]) => path.startsWith('charts/')) ||
    (files.length > 0 && existsSync(join(run.chart.path, '.helmignore')))
  )
    return (await templateChart({ ...run, flags: ['--include-crds'] }, await site.capabilities())).filter(
      isFromCrds,
    );
  return files.flatMap(([template, text]) =>
    parseManifests(text, `${run.chart.name}/${template}`).map((manifest) => ({ ...manifest, template })),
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
function sizeRefusal(record: string, { release }: HelmRun): UserError | undefined {
  const bytes = record.length < 700_000 ? 0 : Math.ceil((gzipSync(record, { level: 9 }).length * 4) / 3);
  const message = `Helm cannot store the release ${release}: its record would have ${count(bytes, 'byte')}, and holds 1 MiB. Split the chart.`;
  return bytes > 2 ** 20 ? new UserError(message) : undefined;
}

type Outcome = Pick<RenderedRelease, 'manifests' | 'refusal' | 'reads'>;

async function throughProxy(given: ReleaseRun, options: ProxyOptions): Promise<Outcome> {
  const [{ major, minor }, proxy] = [await helmVersion(), await startHelmProxy(options)];
  const run = { ...given, env: proxy.env };
  const command = [
    ...(given.hasRecord
      ? ['upgrade', '--install', '--dry-run=server', '--output=json']
      : [
          'template',
          major >= 4 ? '--dry-run=server' : '--validate',
          ...(given.isUpgrade ? ['--is-upgrade'] : []),
        ]),
    // Our own dry-runs judge the fields and the ownership, each object by itself.
    '--disable-openapi-validation',
    ...(major >= 4 || minor >= 17 ? ['--take-ownership'] : []),
  ];
  try {
    const output = await orUserError(runHelm(command, run));
    if (output instanceof UserError) {
      proxy.failures.length = 0;
      return { manifests: await captureManifests(command, run), refusal: output, reads: proxy.reads };
    }
    if (!given.hasRecord) return { manifests: chartManifests(output, run.chart), reads: [] };
    const record = tryParseJson(output.slice(output.indexOf('{')));
    if (!isRecord(record))
      throw new UserError(
        `helm printed no release for ${run.chart.name}. Check its version with "helm version".`,
      );
    const texts = [record, ...listAt(record, 'hooks')].map((part) => textAt(part, 'manifest') ?? '');
    return {
      manifests: chartManifests(texts.join('\n---\n'), run.chart),
      refusal: sizeRefusal(output, run),
      reads: proxy.reads,
    };
  } catch (error) {
    const [{ read, failure } = {}] = proxy.failures;
    if (!(error instanceof UserError) || !read || !failure) throw error;
    // The name may be made from a value that an earlier lookup read.
    const advice = failure.status === 403 ? '"kubeplan rbac" grants what a chart looks up.' : 'Plan again.';
    throw unreadable(
      options.cluster.readOnly === true && failure.status === 403,
      `${run.chart.name} looks up ${read.resource.plural}, and the server answers ${failure.status || 'nothing'}. ${advice}`,
    );
  } finally {
    proxy.close();
  }
}

export async function renderRelease(
  given: ReleaseRun,
  site: Site,
  variant: Variant,
): Promise<RenderedRelease> {
  const { chart, values, storageNamespace } = given;
  const inline = [
    ...valueFlags(values),
    ...values.values
      .filter((file) => existsSync(file) && statSync(file).isFile())
      .map((file) => readFileSync(file, 'utf8')),
  ];
  if (chartCallsRandom(chart.files) || callsRandom(inline)) variant.expectRandom();
  // Helm learnt to dry-run against the server in 3.13.
  const canDryRun = async (): Promise<boolean> =>
    helmVersion().then(({ major, minor }) => major >= 4 || minor >= 13);
  const run = { ...given, hasRecord: given.hasRecord && (await canDryRun()) };
  const crds = run.installsCrds ? await crdsOf(run, site) : [];
  const arriving = [
    ...resourcesDefinedBy(crds.map(({ object }) => object)),
    ...(await site.arriving(apiVersionsNamedIn(chart.files))),
  ];

  const render = async (): Promise<Outcome> => {
    const { version, apiVersions } = await site.capabilities();
    // `helm template` only adds to a list of its own, which still has versions that Kubernetes has removed.
    const asksForRemoved = apiVersionsNamedIn(chart.files).some(
      (each) => isBuiltInGroup(splitApiVersion(each).group) && !apiVersions.includes(each),
    );
    if (!run.hasRecord && !(asksForRemoved && (await canDryRun()))) {
      const flags = [...(run.flags ?? []), ...(run.isUpgrade ? ['--is-upgrade'] : [])];
      return {
        manifests: await templateChart(
          { ...run, flags, attempt: run.attempt && variant.name },
          { version, apiVersions: [...apiVersions, ...apiVersionsOf(arriving)] },
        ),
        reads: [],
      };
    }
    const options = {
      cluster: await site.cluster(),
      arriving,
      storageNamespace,
      readsObjects: run.hasRecord,
    };
    const outcome = await orUserError(
      throughProxy(run, { ...options, secretFor: (secret) => withValuesFrom(variant, secret) }),
    );
    if (!(outcome instanceof UserError)) return run.hasRecord ? outcome : { ...outcome, refusal: undefined };
    if (variant.name !== 'decoy') throw outcome;
    // A decoy is no certificate, for one. But any chart has to work before its Secrets exist.
    return throughProxy(run, { ...options, secretFor: () => undefined });
  };

  const { manifests: all, refusal, reads } = await render();
  const unverifiedReasonOf = callersAmong(chart.files, [
    TIME,
    ...(run.hasRecord ? [] : [LOOKUP, REVISION]),
    ...(site.deployed === 'hidden' ? [IS_UPGRADE] : []),
    ...(run.lacksValues ? [VALUES] : []),
  ]);
  const { manifests, notices } = withoutHooks(all);
  const looksUp = [...chart.files.values(), ...inline].some((text) => LOOKUP.pattern.test(text));
  return {
    manifests: [
      ...crds.map((manifest): Manifest => ({ ...manifest, implied: 'if-unclaimed' })),
      ...manifests.map((manifest) => ({
        ...manifest,
        unverifiedReason: unverifiedReasonOf(manifest.template ?? ''),
      })),
    ],
    notices,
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
