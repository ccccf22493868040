// Works out what applying one manifest does.
import { succeeded } from '../cluster/failure.ts';
import type { LiveRead } from '../cluster/read-many.ts';
import {
  type ActionResult,
  asUnverified,
  errorResult,
  type Failed,
  isWrite,
  withFindings,
  type WriteRequest,
} from '../model/action.ts';
import { finding, type Finding } from '../model/finding.ts';
import { keyOf, type ObjectId } from '../model/identity.ts';
import { isEqual, type Step, valueAt } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { counterpartIn } from '../objects/diff/field-path.ts';
import { coversWhole, pathsFor } from '../objects/diff/field-rules.ts';
import { isSensitive } from '../objects/secrets/secrecy.ts';
import { managedEntries } from '../objects/ssa/managed-fields.ts';
import { provesUnchanged } from '../objects/ssa/proof.ts';
import type { PlannedAction } from './cache.ts';
import type { PlanContext } from './context.ts';
import { namespaceKey, needsFailed, needsOf } from './dependencies.ts';
import { type DesiredObject, unknownKind } from './desired-objects.ts';
import { type Answer, askServer } from './dry-run/ask-server.ts';
import { isSchemaChanging, resultBySchema } from './dry-run/new-schema.ts';
import { oldVersionProblem } from './dry-run/old-versions.ts';
import { Raced } from './dry-run/races.ts';
import type { DryRunInput } from './dry-run/result.ts';
import { ownershipFindings } from './dry-run/staying-fields.ts';
import { IGNORED, withLiveValues } from './ignore.ts';
import { sourceKeysOf } from './mutations/annotation.ts';
import { mutate, type Mutated } from './mutations/resolve.ts';
import { unreadableResult } from './rejected.ts';

interface ManifestToSend extends Mutated {
  /** How many differences an ignore rule hides. */
  readonly ignoredFields?: number;
}

/** The manifest, with the live values of ignored fields, the owner's marks, and its apply-time mutations. */
async function manifestToSend(
  { id, object, problem, unverifiedReason, unknownFields = [] }: DesiredObject,
  live: KubeObject | undefined,
  context: PlanContext,
): Promise<ManifestToSend> {
  const { rules, options } = context;
  const paths = pathsFor(options.ignore, id);
  const marked = live ? rules.update.keepLive(rules.mark(object), live) : rules.mark(object);
  const ignoring = live && paths.length > 0 ? withLiveValues(marked, live, paths, rules.manager) : undefined;
  const desired = ignoring ? rules.mark(ignoring.manifest) : marked;
  const unknownIn = (result: KubeObject): Step[][] =>
    unknownFields
      .map((place) => [counterpartIn(result, object, place), counterpartIn(live, object, place)] as const)
      // A sandbox holds the same stand-in, if what it stands for has not changed.
      .filter(
        ([after, before]) =>
          valueAt(result, after) !== undefined && !isEqual(valueAt(result, after), valueAt(live, before)),
      )
      .map(([after]) => after);
  return {
    ignoredFields: ignoring?.hidden,
    ...(rules.traits.mutates && !problem
      ? await mutate(desired, context)
      : { desired, problem, unverifiedReason, unknownIn }),
  };
}

const MOST_READS = 8;

async function terminating(
  id: ObjectId,
  live: KubeObject | undefined,
  { facts }: PlanContext,
): Promise<Failed | undefined> {
  const namespace = id.namespace ? await facts.namespace(id.namespace) : undefined;
  const what = live?.metadata.deletionTimestamp
    ? 'It'
    : typeof namespace === 'object' && namespace.metadata.deletionTimestamp
      ? 'Its namespace'
      : undefined;
  return (
    what &&
    errorResult(
      'terminating',
      `${what} is being deleted, so whatever is applied now would vanish. Wait until it is gone, then plan again.`,
    )
  );
}

/** With `--verify changed`, whether the live object alone shows that the write would do nothing. */
function isProvenUnchanged({ desired, live, request, context, unverifiedReason }: DryRunInput): boolean {
  const { rules, options } = context;
  return (
    live !== undefined &&
    options.verify === 'changed' &&
    !unverifiedReason &&
    provesUnchanged(desired, live, request.manager) &&
    rules.update.absorbedManagers(managedEntries(live), live).length === 0 &&
    rules.update.cleanUp(live) === live
  );
}

export async function answerFor(
  { servedAs, version, crd: crdId }: DesiredObject,
  input: DryRunInput,
): Promise<Answer> {
  const { id, live, desired, request, context } = input;
  const obstacle = await terminating(id, live, context);
  if (obstacle) return { result: obstacle };
  if (context.install && id.namespace) await context.isInstalled(namespaceKey(id.namespace));
  if (crdId && (await context.isInstalled(keyOf(crdId)))) return askServer(input);
  const isServed = servedAs?.version === version;
  const crd = crdId && (await context.plannedAction(keyOf(crdId)));
  const stranded = crd && isWrite(crd) && oldVersionProblem(input, crd.updated);
  if (stranded) return { result: stranded };
  if (isServed && !(crd && isSchemaChanging(crd, version)))
    return live && isProvenUnchanged(input)
      ? { result: { type: 'Unchanged', verified: 'local', findings: await ownershipFindings(input, live) } }
      : askServer(input);
  if (!crd) return { result: unknownKind(desired, servedAs) };
  if (crd.type === 'Error' || (crd.type === 'Skip' && crd.reason !== 'unreadable'))
    return { result: needsFailed(crd.id) };
  const result = await resultBySchema(input, crd, isServed);
  const isPatched = live && request.type !== 'apply';
  return {
    result: isPatched
      ? asUnverified(result, 'Its CRD changes too, so the client-side patch could not be tried.')
      : result,
  };
}

/** kubeplan's own apply takes an object over only when it is told to, so that needs no warning. */
function takeoverFindings(
  live: KubeObject | undefined,
  { type }: ActionResult,
  { rules }: PlanContext,
): Finding[] {
  const owner = live && type === 'Update' && !rules.traits.isNative ? rules.ownerOf(live) : undefined;
  return owner?.is === 'other'
    ? [finding('other-manager', `It belongs to ${owner.name}, and is taken over.`)]
    : [];
}

const TOO_BUSY = errorResult(
  'unavailable',
  'Something else keeps changing it, faster than it can be planned. Try again.',
  'none',
);

async function planOneWay(
  desiredObject: DesiredObject,
  first: LiveRead,
  context: PlanContext,
): Promise<PlannedAction> {
  const { id, version, source, resource, crd, servedAs } = desiredObject;
  const { rules, options } = context;
  for (let read = first, reads = 1; ; reads++) {
    const live = read.ok ? read.value : undefined;
    const { desired, ignoredFields, problem, unverifiedReason, unknownIn } = await manifestToSend(
      desiredObject,
      live,
      context,
    );
    const conclude = ({ result, rejection, needs = [] }: Answer, request?: WriteRequest): PlannedAction => ({
      action: {
        id,
        version,
        source,
        resource,
        desired,
        request,
        live,
        ignoredFields,
        needs: [
          ...needsOf(id, desired, crd, rules),
          ...(rules.traits.mutates ? sourceKeysOf(desired) : []),
          ...needs,
        ],
        stage: 0,
        ...withFindings(asUnverified(result, unverifiedReason), [
          ...desiredObject.findings,
          ...takeoverFindings(live, result, context),
        ]),
      },
      rejection,
    });
    if (coversWhole(options.ignore, id)) return conclude({ result: IGNORED });
    if (problem || !resource) return conclude({ result: problem ?? unknownKind(desired, servedAs) });
    if (!read.ok)
      return conclude({ result: unreadableResult(read.failure, isSensitive(options, id), context.cluster) });
    const request = rules.request(desired, live);
    if ('verified' in request) return conclude({ result: request });
    const sensitive =
      isSensitive(options, id, [desired, live]) ||
      (!options.showSecrets && desiredObject.hiddenFields !== undefined);
    try {
      return conclude(
        await answerFor(desiredObject, {
          id,
          resource,
          desired,
          live,
          request,
          context,
          sensitive,
          unverifiedReason,
          unknownIn,
        }),
        request,
      );
    } catch (error) {
      if (!(error instanceof Raced)) throw error;
      if (reads === MOST_READS) return conclude({ result: TOO_BUSY });
      read = error.read;
    }
  }
}

/** If ignore rules hide a difference that the deployer is going to write all the same, the object is dry-run both ways. */
export async function planObject(
  desiredObject: DesiredObject,
  read: LiveRead,
  context: PlanContext,
): Promise<PlannedAction> {
  const planned = await planOneWay(desiredObject, read, context);
  const { displayIgnore: ignore, options } = context;
  const { id, live } = planned.action;
  if (!live || pathsFor(ignore, id).length === 0 || coversWhole(ignore, id)) return planned;
  const ignoring = { ...context, options: { ...options, ignore } };
  if (!(await manifestToSend(desiredObject, live, ignoring)).ignoredFields) return planned;
  return { ...planned, ignoring: (await planOneWay(desiredObject, succeeded(live), ignoring)).action };
}
