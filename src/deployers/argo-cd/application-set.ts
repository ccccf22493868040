// An ApplicationSet is an app whose objects are the Applications that it generates.
import { addressOf } from '../../cluster/paths.ts';
import { groupBy, indexBy } from '../../model/collections.ts';
import { orUserError, Unrendered, UserError } from '../../model/errors.ts';
import { DNS_NAME, idOf, keyOf, type ObjectId, qualifiedName } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { at, isRecord, type Json, listAt, recordAt, textAt } from '../../model/json.ts';
import { foundValue } from '../../model/lookup.ts';
import { describeSource, type KubeObject, type Manifest, withMetadata } from '../../model/object.ts';
import { asSentence, shorten } from '../../model/words.ts';
import type { DeployerRules, Package } from '../../plan/rules.ts';
import { idsOf, serverSideRules } from '../../plan/server-side.ts';
import type { Manifests } from '../../renderers/files/load.ts';
import { renderVariants, Variant } from '../../renderers/variants.ts';
import { leftAlone, pruneGuardsFor } from '../common-rules.ts';
import { type App, declarationOf, type GitOpsDeployer, liveDeclaration, type Site } from '../deployer.ts';
import { inputsFrom } from '../reading.ts';
import { applicationFor, generatorTemplate, managedPartOf, withPreserved } from './generated.ts';
import { type Generating, NeedsService, rowsOf } from './generators.ts';
import { ignoredBy } from './ignore-differences.ts';
import { APPLICATION } from './kinds.ts';
import { settingsFor } from './settings.ts';
import { templaterFor } from './templates.ts';

const MANAGER = 'argocd-applicationset-controller';

interface Generated extends Pick<Manifests, 'manifests' | 'notices'> {
  /** The set's live Applications, by key. */
  readonly members: ReadonlyMap<string, KubeObject>;
}

/** Which of `create`, `update` and `delete` the controller may do. */
const mayDo = (set: KubeObject, verb: string): boolean =>
  (textAt(set, 'spec', 'syncPolicy', 'applicationsSync') ?? 'sync')
    .replace('sync', 'update delete')
    .includes(verb);

async function membersOf(set: KubeObject, site: Site): Promise<Map<string, KubeObject>> {
  const found = await site.live.list(APPLICATION, idOf(set).namespace);
  if (found.state === 'unknown')
    throw new Unrendered(`cannot list the Applications that it has made: ${asSentence(found.why)}`);
  const isOwner = (owner: Json): boolean =>
    at(owner, 'kind') === set.kind && at(owner, 'name') === set.metadata.name;
  const own = (foundValue(found) ?? []).filter((each) =>
    listAt(each, 'metadata', 'ownerReferences').some(isOwner),
  );
  return indexBy(own, (each) => keyOf(idOf(each)));
}

async function generate(app: App, site: Site, variant: Variant): Promise<Generated> {
  const declaration = declarationOf(app);
  const set = variant.read(declaration);
  const rules = listAt(set, 'spec', 'ignoreApplicationDifferences').map((rule) => ({
    ...recordAt(rule),
    ...APPLICATION,
  }));
  const [members, ignoredIn, { namespace }] = await Promise.all([
    membersOf(set, site),
    ignoredBy(rules),
    settingsFor(set, site),
  ]);
  if (app.intent === 'destroy') return { manifests: [], notices: [], members };
  const generating: Generating = {
    app,
    site,
    namespace,
    templater: templaterFor(recordAt(set, 'spec')),
    notices: [],
  };
  const made = await Promise.all(
    listAt(set, 'spec', 'generators')
      .filter(isRecord)
      .map(async (generator) => {
        const rows = await orUserError(rowsOf(generator, generating));
        if (rows instanceof NeedsService && members.size > 0) return rows;
        if (rows instanceof UserError) throw rows;
        return Promise.all(
          rows.map((row) =>
            applicationFor(set, generatorTemplate(set, generator), row, generating.templater),
          ),
        );
      }),
  ).catch((error: unknown) => {
    throw error instanceof UserError && !(error instanceof Unrendered)
      ? error.reworded((text) => `${describeSource(declaration.source)}: ${text}`)
      : error;
  });
  const applications = groupBy(
    made.flatMap((each) => (each instanceof UserError ? [] : each)),
    (each) => keyOf(idOf(each)),
  );
  const manifests = [...applications].map(([key, [object, twin]]): Manifest => {
    const [live, name = ''] = [members.get(key), object.metadata.name];
    if (twin || !DNS_NAME.test(name))
      throw new UserError(
        `${describeSource(declaration.source)}: ${twin ? 'two rows give the same' : 'a row gives an invalid'} name, "${shorten(name, 80)}". Fix the template.`,
      );
    // The apps under the set are planned from what their Applications will really be.
    return {
      source: declaration.source,
      object: !live
        ? object
        : mayDo(set, 'update')
          ? withPreserved(object, live, set, ignoredIn)
          : managedPartOf(live),
    };
  });
  const gap = made.find((each) => each instanceof NeedsService);
  const unverifiedReason = gap && `The live Application is taken as it is, because ${gap.message}`;
  const taken = [...members].flatMap(([key, live]) =>
    gap && !applications.has(key)
      ? [{ object: managedPartOf(live), source: declaration.source, unverifiedReason }]
      : [],
  );
  return { manifests: [...manifests, ...taken], notices: generating.notices, members };
}

function setRules(set: KubeObject, live: KubeObject | undefined, isLive: boolean, app: App): DeployerRules {
  const { apiVersion, kind, metadata } = set;
  // A set that is yet to be made has no uid, and any will do for a dry-run.
  const owner = {
    apiVersion,
    kind,
    name: metadata.name,
    uid: live?.metadata.uid ?? 'unknown',
    controller: true,
    blockOwnerDeletion: true,
  };
  const policy = `the set's applicationsSync is ${textAt(set, 'spec', 'syncPolicy', 'applicationsSync')}`;
  return {
    ...serverSideRules('Argo CD', MANAGER, true),
    mark: (object) => (isLive ? withMetadata(object, { ownerReferences: [owner] }) : object),
    request: (desired, existing) =>
      existing && !mayDo(set, 'update')
        ? leftAlone('Argo CD', 'applicationsSync')
        : { type: 'patch', manager: MANAGER, previous: existing ? managedPartOf(existing) : desired },
    pruneGuards: pruneGuardsFor(
      // The Applications of a deleted set are collected as garbage, whatever its policy.
      {
        foreign: () => undefined,
        keptBy: () => undefined,
        disabledBy: app.intent === 'destroy' || mayDo(set, 'delete') ? undefined : policy,
      },
      app.overrides,
    ),
  };
}

export const argoCdSet: GitOpsDeployer = {
  describe: async (declaration) => ({
    destination: { namespace: idOf(declaration).namespace },
    dependsOn: [],
  }),
  deploysPath: async () => false,

  async inputsOf(app, site) {
    const { manifests } = await generate(app, site, new Variant('actual'));
    return inputsFrom([stringifyJson([APPLICATION, ...manifests.map(({ object }) => object)])]);
  },

  async render(app, site) {
    const set = declarationOf(app).object;
    const disclosure = { isPublic: () => false, reveals: app.overrides.showSecrets === true };
    const [generated, live] = await Promise.all([
      renderVariants((variant) => generate(app, site, variant), disclosure),
      liveDeclaration(set, site),
    ]);
    const isLive = site.deployed === 'record';
    const uid = ['metadata', 'ownerReferences', 0, 'uid'];
    const manifests = generated.manifests.map((each) =>
      isLive && !live ? { ...each, unknownFields: [...(each.unknownFields ?? []), uid] } : each,
    );
    const address = addressOf(set);
    const packageOf = (members: readonly ObjectId[]): Package => ({
      manifests,
      namespace: address.namespace,
      inventory: {
        info: { type: 'applicationset', ...address, id: qualifiedName(address) },
        members,
        sources: [],
      },
      rules: setRules(set, live, isLive, app),
      notices: generated.notices,
      secretValues: generated.secretValues,
    });
    return {
      app,
      manifests,
      leftOut: [],
      notices: [],
      readInventory: async () => packageOf([...generated.members.values()].map(idOf)),
      assumeInventory: async (previous) => packageOf(idsOf(previous)),
    };
  },
};
