// One app, from its declaration or its paths to its manifests: place, resolve, render.
import type {
  App,
  Deployer,
  Placement,
  RenderedApp,
  RenderJob,
  ResolveContext,
} from '../deployers/deployer.ts';
import { registrationOf } from '../deployers/registry.ts';
import { hasCode, orUserError, UserError } from '../model/errors.ts';
import type { Notice } from '../model/finding.ts';
import type { ObjectId } from '../model/identity.ts';
import { leavesIn, valueAt } from '../model/json.ts';
import { SECRET } from '../model/kinds.ts';
import { type KubeObject, LOCAL_CONFIG, type Manifest } from '../model/object.ts';
import { count } from '../model/words.ts';
import { WITHHELD } from '../objects/secrets/secrecy.ts';
import type { SecretOrigins } from '../plan/hidden-values.ts';
import type { Package } from '../plan/rules.ts';
import { isLocalConfig, objectsAmong } from '../renderers/files/load.ts';
import { unrendered } from '../renderers/unavailable.ts';
import { renderVariants, Variant } from '../renderers/variants.ts';
import { declarationsIn } from './job-text.ts';
import { type AppSurroundings, contextFor } from './resolve-context.ts';
import { AddressGuard } from './secret-addresses.ts';

const MOST_APPS = 5000;

export function refuseTooManyApps(apps: number): void {
  if (apps > MOST_APPS)
    throw new UserError(
      `there are more than ${count(MOST_APPS, 'app')}, which is the limit. Plan a part of the repository.`,
    );
}

export interface AppRendering extends AppSurroundings {
  /** For a branch under review, the base's version of an object. */
  readonly atBase?: (id: ObjectId) => KubeObject | undefined;
}

interface Attempt {
  readonly deployer: Deployer;
  readonly context: Omit<ResolveContext, 'variant' | 'isOutline'>;
  readonly guard: AddressGuard;
}

/** An identity that only reads may not see the deployer's record, such as Helm's Secrets. The task is then done without it. */
async function attempt<T>(
  app: App,
  around: AppRendering,
  task: (attempt: Attempt, hiddenBy?: UserError) => Promise<T>,
): Promise<T> {
  const [deployer, guard] = [await registrationOf(app.deployer).load(), new AddressGuard(around.atBase)];
  const plain = contextFor(app, around);
  const context = { ...plain, ...guard.watching(plain) };
  if (app.declaration) guard.check(app.declaration);
  const first = await orUserError(task({ deployer, context, guard }));
  const result =
    context.readOnly && hasCode(first, 'forbidden')
      ? await orUserError(task({ deployer, context: { ...context, deployed: 'hidden' }, guard }, first))
      : first;
  if (result instanceof UserError) throw guard.told(result);
  return result;
}

const outlining = (context: Attempt['context'], isOutline = true): ResolveContext => ({
  ...context,
  variant: new Variant('actual'),
  isOutline,
});

/** An app that only its --inventory names gets the declaration that has that inventory. */
export const withDeclaration = (app: App, around: AppRendering): Promise<App> =>
  attempt(app, around, async ({ deployer, context }) =>
    deployer.findDeclaration && !app.declaration
      ? { ...app, declaration: await deployer.findDeclaration(app, outlining(context)) }
      : app,
  );

/** Undefined for an app that no object declares. */
export const placeApp = (app: App, around: AppRendering): Promise<Placement | undefined> =>
  attempt(app, around, async ({ deployer, context, guard }) => {
    const placement = await deployer.place?.(app, outlining(context));
    return (
      placement && {
        ...placement,
        paths: placement.paths.map((path) => ({ ...path, isSecret: guard.hasSeenSecret })),
      }
    );
  });

/** The app's job, to be compared with the other revision's. */
export interface Outline {
  readonly job: RenderJob;
  /** Why it is known already that the job cannot be rendered. */
  readonly obstacle?: UserError;
}

/** With `isWhole`, charts are fetched and the cluster is asked, as for a render. */
export const outlineApp = (app: App, around: AppRendering, isWhole = false): Promise<Outline> =>
  attempt(app, around, async ({ deployer, context, guard }) => {
    const asked = outlining(context, !isWhole);
    const safely = (error: UserError): UserError =>
      asked.variant.needs.decoy
        ? error.withheld(`it cannot be rendered with the values of the Secrets that it reads. ${WITHHELD}`)
        : error;
    const job = await orUserError(deployer.resolve(app, asked));
    if (job instanceof UserError) throw safely(job);
    const [missing] = job.inputs.flatMap((input) =>
      input.type === 'unavailable' ? [input] : input.type === 'kustomization' ? (input.unfetched ?? []) : [],
    );
    return { job, obstacle: missing && guard.told(safely(unrendered(missing))) };
  });

/** kustomize, kpt and kubeplan's own apply pass over these without a word. */
function ignoredIn({ inputs, ignored = new Map<string, Buffer>() }: RenderJob): Manifest[] {
  const marked = inputs.flatMap((input): (readonly [string, Buffer])[] =>
    input.type === 'kustomization'
      ? [...input.files].map(([path, content]) => [input.names.get(path) ?? path, content])
      : input.type === 'files' && input.passesOver === 'local-config'
        ? [...input.files]
        : [],
  );
  const isToolConfig = ({ object }: Manifest): boolean =>
    /^(?:builtin$|(?:\w+\.)?(?:kpt\.dev|config\.k8s\.io)\/)/.test(object.apiVersion);
  return [
    ...[...ignored].flatMap(([name, content]) => objectsAmong(content, name)),
    ...marked
      .filter(([, content]) => content.includes(LOCAL_CONFIG))
      .flatMap(([name, content]) => objectsAmong(content, name))
      .filter(({ object }) => isLocalConfig(object)),
  ].filter((manifest) => !isToolConfig(manifest));
}

/**
 * Whether the job is free of what no cache may hold. A live cluster can have a hand in a declaration, and tells a chart
 * what it serves. A program that the command line names may have fetched secrets.
 */
export const mayKeepRender = (app: App, job: RenderJob, variant: Variant, isLive: boolean): boolean =>
  !variant.needs.decoy &&
  !app.overrides.showSecrets &&
  !variant.hasReadRandom &&
  !registrationOf(app.deployer).runsCode &&
  !(isLive && (app.declaration || job.inputs.some(({ type }) => type === 'chart')));

export const renderApp = (app: App, around: AppRendering): Promise<RenderedApp> =>
  attempt(app, around, async ({ deployer, context, guard }, hiddenBy) => {
    const source = app.declaration?.source ?? { file: app.name, line: 1 };
    const {
      job,
      output,
      manifests: all,
      secretValues,
    } = await renderVariants(async (variant) => {
      const job = await deployer.resolve(app, { ...context, variant, isOutline: false });
      if (app.follow) refuseTooManyApps(declarationsIn(job));
      const output = await deployer.render(job, {
        variant,
        source,
        cluster: around.destination.target.cluster,
        mayKeep: mayKeepRender(app, job, variant, around.destination.target.existing !== undefined),
      });
      return { job, output, manifests: output.manifests, members: job.members };
    }, app.overrides.showSecrets === true);

    // The name of a file would show the address that it was fetched from.
    const shown = guard.hasSeenSecret ? all.map((manifest) => ({ ...manifest, source })) : all;
    const [manifests, hooks] = [shown.filter(({ phases }) => !phases), shown.filter(({ phases }) => phases)];
    const packager = deployer.packager(app, job, { ...output, manifests });
    const withHooks = (made: Package): Package => ({ hooks, ...made });
    const assumed = app.inventory ? (app.declaration?.findings ?? []) : [];
    return withSecretOrigins(
      {
        app: { ...app, inventory: packager.inventory ?? app.inventory },
        manifests,
        hooks,
        ignored: [...(output.ignored ?? []), ...(guard.hasSeenSecret ? [] : ignoredIn(job))],
        leftOut: job.leftOut ?? [],
        children: output.children,
        notices: [
          ...assumed.map(({ message }): Notice => ({ code: 'assumed-spec', message })),
          ...output.notices,
        ],
        secretValues,
        // The environment then finds another way to the inventory.
        readInventory: async (cluster) =>
          hiddenBy ? Promise.reject(hiddenBy) : withHooks(await packager.readInventory(cluster)),
        assumeInventory: async (...args) => withHooks(await packager.assumeInventory(...args)),
      },
      { values: secretValues, isUntraced: secretsNamedBy(app.declaration?.object).length > 0 },
    );
  });

/** The names of the Secrets that a declaration takes values from. */
export const secretsNamedBy = (declaration: KubeObject | undefined): string[] =>
  [...leavesIn(declaration?.spec)].flatMap(([leaf, place]) =>
    leaf === SECRET.kind && place.at(-1) === 'kind' && /From$/.test(String(place.at(-3)))
      ? String(valueAt(declaration?.spec, [...place.slice(0, -1), 'name']))
      : [],
  );

/** The same app, whose packages tell the planner which of the live values to mask. */
export function withSecretOrigins(rendered: RenderedApp, secretOrigins: SecretOrigins): RenderedApp {
  const marked = (made: Package): Package => ({
    ...made,
    secretOrigins,
    predecessor: made.predecessor && marked(made.predecessor),
  });
  return {
    ...rendered,
    readInventory: async (cluster) => marked(await rendered.readInventory(cluster)),
    assumeInventory: async (...args) => marked(await rendered.assumeInventory(...args)),
  };
}
