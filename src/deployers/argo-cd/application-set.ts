// An ApplicationSet is an app whose objects are the Applications that it generates.
// Follows applicationset/controllers/applicationset_controller.go of Argo CD 3.4.3.
import { addressOf } from '../../cluster/paths.ts';
import { groupBy, indexBy } from '../../model/collections.ts';
import { hasCode, orUserError, Unrendered, UserError } from '../../model/errors.ts';
import { DNS_NAME, idOf, keyOf, type ObjectId, qualifiedName } from '../../model/identity.ts';
import { at, isRecord, type Json, listAt, recordAt } from '../../model/json.ts';
import { foundValue } from '../../model/lookup.ts';
import { describeSource, type KubeObject, withMetadata } from '../../model/object.ts';
import { asSentence, shorten } from '../../model/words.ts';
import type { DeployerRules, Package } from '../../plan/rules.ts';
import { idsOf, serverSideRules } from '../../plan/server-side.ts';
import { fromTop } from '../../sources/tree.ts';
import { leftAlone, pruneGuardsFor } from '../common-rules.ts';
import {
  type App,
  declarationOf,
  type Deployer,
  liveDeclaration,
  type RenderJob,
  type ResolveContext,
} from '../deployer.ts';
import { applicationFor, generatorTemplate, isSameSet, managedPartOf, withPreserved } from './generated.ts';
import { type GeneratorContext, gitGeneratorsIn, rowsOf } from './generators.ts';
import { ignoredBy } from './ignore-differences.ts';
import { APPLICATION } from './kinds.ts';
import { type SetPolicy, setSettingsFor } from './set-settings.ts';
import { controllerParameters, settingsFor } from './settings.ts';
import { pathInSource, sourceSpecsOf } from './sources.ts';
import { templaterFor } from './templates.ts';

const MANAGER = 'argocd-applicationset-controller';

/** A generator can be a template for the rows of another, so the Applications are generated while the set is resolved. */
interface SetJob extends RenderJob {
  readonly values: readonly KubeObject[];
  /** Live Applications that are taken as they are, and why. */
  readonly unverified?: { readonly objects: readonly KubeObject[]; readonly reason: string };
  readonly policy: SetPolicy;
  /** Whether the Applications get an owner, and the set's uid if it has one yet. */
  readonly owner: { readonly uid: string | undefined } | undefined;
}

async function membersOf(set: KubeObject, context: ResolveContext): Promise<Map<string, KubeObject>> {
  const found = await context.live.list(APPLICATION, idOf(set).namespace);
  if (found.state === 'unknown')
    throw new Unrendered(`cannot list the Applications that it has made: ${asSentence(found.why)}`);
  const isOwner = (owner: Json): boolean =>
    at(owner, 'kind') === set.kind && at(owner, 'name') === set.metadata.name;
  const own = (foundValue(found) ?? []).filter((each) =>
    listAt(each, 'metadata', 'ownerReferences').some(isOwner),
  );
  return indexBy(own, (each) => keyOf(idOf(each)));
}

async function generate(
  app: App,
  context: ResolveContext,
  deployed: KubeObject | undefined,
): Promise<Omit<SetJob, 'owner'>> {
  const declaration = declarationOf(app);
  const set = context.variant.read(declaration);
  const rules = listAt(set, 'spec', 'ignoreApplicationDifferences').map((rule) => ({
    ...recordAt(rule),
    ...APPLICATION,
  }));
  const [members, ignoredIn, settings] = await Promise.all([
    membersOf(set, context),
    ignoredBy(rules),
    settingsFor(set, context),
  ]);
  const { policy, preserved, hasNewGlobbing } = setSettingsFor(
    set,
    await controllerParameters(settings, context),
  );
  if (app.intent === 'destroy')
    return { inputs: [], values: [], policy, members: [...members.values()].map(idOf) };
  const generating: GeneratorContext = {
    consulted: [],
    app,
    context,
    namespace: settings.namespace,
    templater: templaterFor(recordAt(set, 'spec')),
    hasNewGlobbing,
  };
  // The live Applications can stand for rows that are not known, but they would hide an edit of the set.
  const isAsDeployed = members.size > 0 && deployed !== undefined && isSameSet(set, deployed);
  const made = await Promise.all(
    listAt(set, 'spec', 'generators')
      .filter(isRecord)
      .map(async (generator) => {
        const rows = await orUserError(rowsOf(generator, generating));
        if (hasCode(rows, 'unknown-values') && isAsDeployed) return rows;
        if (rows instanceof UserError) throw rows;
        return Promise.all(
          rows.map((row) =>
            applicationFor(set, generatorTemplate(set, generator), row, generating.templater),
          ),
        );
      }),
  ).catch((error: unknown) => {
    throw error instanceof UserError && !(error instanceof Unrendered)
      ? error.within(describeSource(declaration.source))
      : error;
  });
  const applications = groupBy(
    made.flatMap((each) => (each instanceof UserError ? [] : each)),
    (each) => keyOf(idOf(each)),
  );
  const values = [...applications].map(([key, [object, twin]]): KubeObject => {
    const [live, name = ''] = [members.get(key), object.metadata.name];
    if (twin || !DNS_NAME.test(name))
      throw new UserError(
        `${describeSource(declaration.source)}: ${twin ? 'two rows give the same' : 'a row gives an invalid'} name, "${shorten(name, 80)}". Fix the template.`,
      );
    // The apps under the set are planned from what their Applications will really be.
    return !live
      ? object
      : policy.updates
        ? withPreserved(object, live, preserved, ignoredIn)
        : managedPartOf(live);
  });
  const gap = made.find((each) => each instanceof UserError);
  const unverified = gap && {
    objects: [...members].filter(([key]) => !applications.has(key)).map(([, live]) => managedPartOf(live)),
    reason: `The live Application is taken as it is, because ${gap.message}`,
  };
  const { consulted } = generating;
  return { inputs: [], values, unverified, policy, consulted, members: [...members.values()].map(idOf) };
}

function setRules(set: KubeObject, { owner: given, policy }: SetJob, app: App): DeployerRules {
  const { apiVersion, kind, metadata } = set;
  // A set that is yet to be made has no uid, and any will do for a dry-run.
  const owner = {
    apiVersion,
    kind,
    name: metadata.name,
    uid: given?.uid ?? 'unknown',
    controller: true,
    blockOwnerDeletion: true,
  };
  // A deleted set's Applications are collected as garbage. Only a finalizer gives the controller time to disown them first.
  const deletes = policy.deletes || (app.intent === 'destroy' && listAt(metadata, 'finalizers').length === 0);
  return {
    ...serverSideRules('Argo CD', MANAGER, true),
    mark: (object) => (given ? withMetadata(object, { ownerReferences: [owner] }) : object),
    request: (desired, existing) =>
      existing && !policy.updates
        ? leftAlone('Argo CD', policy.setting)
        : { type: 'patch', manager: MANAGER, previous: existing ? managedPartOf(existing) : desired },
    pruneGuards: pruneGuardsFor(
      {
        foreign: () => undefined,
        keptBy: () => undefined,
        disabledBy: deletes ? undefined : `of "${policy.setting}"`,
      },
      app.overrides,
    ),
  };
}

export const argoCdSet: Deployer<SetJob> = {
  async place(app, { sources }) {
    const { object } = declarationOf(app);
    const template = recordAt(object, 'spec', 'template') as KubeObject;
    const deployed = sourceSpecsOf(template)
      .filter(({ path }) => path)
      .map((spec) => ({
        url: String(spec.repoURL),
        revision: String(spec.targetRevision ?? '').replace(/.*\{\{.*/s, ''),
        directories: [fromTop(String(spec.path).replace(/[^/]*\{\{.*/s, ''))],
      }));
    const paths = [...gitGeneratorsIn(listAt(object, 'spec', 'generators')), ...deployed].flatMap(
      ({ url, revision, directories }) =>
        directories.map((path) => pathInSource(url, revision, path, app, sources)),
    );
    return {
      destination: { namespace: idOf(object).namespace },
      dependsOn: [],
      paths: [],
      watches: await Promise.all(paths),
    };
  },

  async resolve(app, context) {
    const live = await liveDeclaration(app, context);
    return {
      ...(await generate(app, context, live)),
      owner: context.deployed === 'record' ? { uid: live?.metadata.uid } : undefined,
    };
  },

  async render({ values, unverified, owner }, { source }) {
    const unknownFields = owner && !owner.uid ? [['metadata', 'ownerReferences', 0, 'uid']] : undefined;
    const manifests = [
      ...values.map((object) => ({ object, source, unknownFields })),
      ...(unverified?.objects ?? []).map((object) => ({
        object,
        source,
        unknownFields,
        unverifiedReason: unverified?.reason,
      })),
    ];
    return { manifests, notices: [] };
  },

  packager(app, job, { manifests }) {
    const set = declarationOf(app).object;
    const address = addressOf(set);
    const packageOf = (members: readonly ObjectId[]): Package => ({
      manifests,
      namespace: address.namespace,
      inventory: {
        info: { type: 'applicationset', ...address, id: qualifiedName(address) },
        members,
        sources: [],
      },
      rules: setRules(set, job, app),
      notices: [],
    });
    return {
      readInventory: async () => packageOf(job.members ?? []),
      assumeInventory: async (previous) => packageOf(idsOf(previous)),
    };
  },
};
