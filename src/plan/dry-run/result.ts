// The terms in which the ways of predicting one apply talk to each other.
import type { Failure, Result } from '../../cluster/failure.ts';
import { type Finding, finding } from '../../model/finding.ts';
import type { ObjectId, Resource } from '../../model/identity.ts';
import type { Step } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Verified } from '../../model/plan.ts';
import { applyLocally } from '../../ssa/local-apply.ts';
import { warningFindings } from '../classify.ts';
import type { PlanContext } from '../context.ts';

/** The object being planned. */
export interface DryRunInput {
  readonly id: ObjectId;
  readonly resource: Resource;
  readonly desired: KubeObject;
  readonly live: KubeObject | undefined;
  readonly context: PlanContext;
  /** It holds hidden values, which the server's messages about it may quote. */
  readonly sensitive: boolean;
  /** Why something else than `desired` may be sent. A refusal then proves nothing. */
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

export interface Refused {
  readonly ok: false;
  readonly failure: Failure;
  readonly verified: Verified;
}

export type DryRunResult = Accepted | Refused;

/** A changed manifest that the server can judge today, and the way back from its result. */
export interface Substitution {
  readonly body: KubeObject;
  restore(result: KubeObject): KubeObject;
}

export const toDryRunResult = (
  answer: Result<KubeObject>,
  { sensitive }: DryRunInput,
  verified: Verified,
): DryRunResult =>
  answer.ok
    ? {
        ok: true,
        result: answer.value,
        verified,
        findings: warningFindings(answer.warnings, sensitive),
        needs: [],
      }
    : { ...answer, verified };

/** The result as far as it can be worked out without the server. `why` is a sentence. */
export const localResult = ({ live, context }: DryRunInput, body: KubeObject, why: string): Accepted => ({
  ok: true,
  result: applyLocally(live, body, context.options.manager).object,
  verified: 'none',
  findings: [finding('unverified', `${why} The server's defaults and checks are missing here.`)],
  needs: [],
});
