// What goes into the dry-run of one object, and what comes out.
import type { Failure, Result } from '../../cluster/failure.ts';
import { type Rejection, rejectionOf } from '../../cluster/rejection.ts';
import type { Verified, WriteRequest } from '../../model/action.ts';
import { finding, type Finding } from '../../model/finding.ts';
import type { ObjectId, Resource } from '../../model/identity.ts';
import type { Step } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { applyLocally } from '../../objects/ssa/local-apply.ts';
import { deprecationFindings, warningFindings } from '../classify.ts';
import type { PlanContext } from '../context.ts';
import { sendWrite } from '../write.ts';

export interface DryRunInput {
  readonly id: ObjectId;
  readonly resource: Resource;
  readonly desired: KubeObject;
  readonly live: KubeObject | undefined;
  readonly request: WriteRequest;
  readonly context: PlanContext;
  /** The deployer deletes any object of this name, and then creates this one. `live` is undefined. */
  readonly isHook?: boolean;
  /** It holds hidden values, which the server's messages about it may quote. */
  readonly sensitive: boolean;
  /** Why something else than `desired` may be sent. A rejection then proves nothing. */
  readonly unverifiedReason?: string;
  /** The places in a result whose values are filled in only at apply time. */
  readonly unknownIn?: (result: KubeObject) => Step[][];
}

export interface Accepted {
  readonly ok: true;
  /** What the object would be, with its bookkeeping. */
  readonly result: KubeObject;
  readonly verified: Verified;
  readonly findings: readonly Finding[];
  /** Keys of the objects of the change that the result rests on. */
  readonly needs: readonly string[];
}

export interface Rejected {
  readonly ok: false;
  readonly failure: Failure;
  readonly rejection: Rejection;
  readonly verified: Verified;
}

export type DryRunResult = Accepted | Rejected;

/** A changed manifest that the server can judge today, and the way back from its result. */
export interface Substitution {
  readonly body: KubeObject;
  restore(result: KubeObject): KubeObject;
}

export const rejected = (failure: Failure, verified: Verified): Rejected => ({
  ok: false,
  failure,
  rejection: rejectionOf(failure),
  verified,
});

export const toDryRunResult = (
  answer: Result<KubeObject>,
  { sensitive, desired }: DryRunInput,
  verified: Verified,
): DryRunResult =>
  answer.ok
    ? {
        ok: true,
        result: answer.value,
        verified,
        findings: [
          ...warningFindings(answer.warnings, sensitive),
          ...deprecationFindings(answer.warnings, desired),
        ],
        needs: [],
      }
    : rejected(answer.failure, verified);

/** The result as far as it can be worked out without the server. `why` is a sentence. */
export const localResult = ({ live, request }: DryRunInput, body: KubeObject, why: string): Accepted => ({
  ok: true,
  result: applyLocally(live, body, request.manager).object,
  verified: 'none',
  findings: [finding('unverified', `${why} The server's defaults and checks are missing here.`)],
  needs: [],
});

/** The same object as --force-conflicts would send it. */
export const forced = (input: DryRunInput): DryRunInput =>
  input.request.type === 'apply' ? { ...input, request: { ...input.request, force: true } } : input;

/** Only a server-side apply that is not forced can meet a field conflict. */
export const mayConflict = ({ request }: DryRunInput): boolean => request.type === 'apply' && !request.force;

/** A dry-run create, which cannot merge with a live object. It treats unknown fields as the deployer's request does. */
export function sendCreate(
  { request, resource, context }: DryRunInput,
  body: KubeObject,
): Promise<Result<KubeObject>> {
  const { dryRun, reader } = context.cluster;
  return request.type === 'apply'
    ? dryRun.create(resource, body, request.manager, request.dropsUnknownFields ? 'Warn' : 'Strict')
    : sendWrite(dryRun, reader, { request, resource, body, live: undefined });
}
