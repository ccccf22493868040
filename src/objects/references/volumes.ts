// The half of a pod's links that is known before it is scheduled: volume, claim, Listener, ListenerClass.
import { indexBy } from '../../model/collections.ts';
import { idOf, named, type ObjectId } from '../../model/identity.ts';
import { at, type Json, listAt, textAt } from '../../model/json.ts';
import { PVC } from '../../model/kinds.ts';
import { foundValue, type Lookup } from '../../model/lookup.ts';
import type { KubeObject } from '../../model/object.ts';
import { podTemplateOf } from '../../model/workloads.ts';
import { type BrokenLink, brokenLink, type LinkCode, notFound } from './broken-link.ts';
import { claimTemplatesOf } from './references.ts';
import {
  LISTENER,
  LISTENER_CLASS,
  LISTENER_CLASS_ANNOTATION,
  LISTENER_NAME_ANNOTATION,
  LISTENER_STORAGE,
  parseScopes,
  type Scope,
  SCOPE_ANNOTATION,
  SECRET_CLASS,
  SECRET_CLASS_ANNOTATION,
  SECRET_STORAGE,
} from './stackable.ts';

export interface ListenerLink {
  /** Absent for a template, whose claim is yet to be named. */
  readonly name?: string;
  readonly class?: string;
  readonly serviceType?: string;
}

export interface VolumeLinks {
  readonly name: string;
  readonly claim?: string;
  readonly listener?: ListenerLink;
  readonly secret?: { readonly class?: string; readonly scopes: readonly Scope[] };
}

export interface Volumes {
  readonly volumes: readonly VolumeLinks[];
  /** Whether a secret's addresses are those of the pod's node; undefined if a broken link hides that. */
  readonly tiedToNode: boolean | undefined;
  /** The Stackable objects that the chains lead through. */
  readonly uses: readonly ObjectId[];
  readonly errors: readonly BrokenLink[];
}

/** Follows every chain of a Pod, or of a workload's template. A template's generated claims are read from their templates. */
export async function resolveVolumes(
  owner: KubeObject,
  lookup: Lookup,
  isTemplate: boolean,
): Promise<Volumes> {
  const self = idOf(owner);
  const declared = listAt(podTemplateOf(owner), 'spec', 'volumes');
  const generated = claimTemplatesOf(owner).map((volumeClaimTemplate) => ({
    name: textAt(volumeClaimTemplate, 'metadata', 'name'),
    ephemeral: { volumeClaimTemplate },
  }));
  const all = [...indexBy<Json>([...declared, ...generated], (volume) => textAt(volume, 'name') ?? '')];
  const uses: ObjectId[] = [];
  const templateOf = (volume: Json): Json | undefined => at(volume, 'ephemeral', 'volumeClaimTemplate');
  const noteOf = (claim: Json | undefined, key: string): string | undefined =>
    textAt(claim, 'metadata', 'annotations', key);
  const scopesOf = (volume: Json): ReturnType<typeof parseScopes> =>
    parseScopes(noteOf(templateOf(volume), SCOPE_ANNOTATION));
  const scoped = all.flatMap(([secret, volume]) =>
    scopesOf(volume).scopes.flatMap((scope) =>
      scope.type === 'listener-volume' ? [{ secret, volume: scope.name }] : [],
    ),
  );

  async function follow(
    code: LinkCode,
    id: ObjectId,
    volume: string,
    errors: BrokenLink[],
  ): Promise<KubeObject | undefined> {
    uses.push(id);
    const found = await lookup.get(id);
    if (found.state !== 'found') errors.push(notFound(code, id, volume, found));
    return foundValue(found);
  }

  async function listenerOf(
    volume: string,
    claim: Json,
    claimId: ObjectId | undefined,
    errors: BrokenLink[],
  ): Promise<ListenerLink> {
    const given = noteOf(claim, LISTENER_NAME_ANNOTATION);
    const name = given ?? claimId?.name;
    let className = noteOf(claim, LISTENER_CLASS_ANNOTATION);
    if (className === undefined && given === undefined) {
      errors.push(
        brokenLink(
          'UnresolvableListenerPvc',
          claimId ?? self,
          volume,
          `has neither the annotation ${LISTENER_NAME_ANNOTATION} nor ${LISTENER_CLASS_ANNOTATION}. Add one`,
        ),
      );
    } else if (className === undefined && given !== undefined) {
      const id = named(LISTENER, self.namespace, given);
      const listener = await follow('GetListener', id, volume, errors);
      className = textAt(listener, 'spec', 'className');
      if (listener && !className)
        errors.push(brokenLink('ListenerHasNoClass', id, volume, 'has no spec.className. Set it'));
    }
    const listenerClass = className
      ? await follow('GetListenerClass', named(LISTENER_CLASS, '', className), volume, errors)
      : undefined;
    return { name, class: className, serviceType: textAt(listenerClass, 'spec', 'serviceType') };
  }

  async function resolve([name, volume]: [string, Json]): Promise<{
    links: VolumeLinks;
    errors: BrokenLink[];
  }> {
    const template = templateOf(volume);
    const claimName = template
      ? isTemplate
        ? undefined
        : `${self.name}-${name}`
      : textAt(volume, 'persistentVolumeClaim', 'claimName');
    const claimId = claimName === undefined ? undefined : named(PVC, self.namespace, claimName);
    const { scopes, invalid } = scopesOf(volume);
    const errors = invalid.map((entry) =>
      brokenLink(
        'InvalidScope',
        self,
        name,
        `has the scope "${entry}". Use node, pod, service=NAME or listener-volume=VOLUME`,
      ),
    );

    const found = claimId && (await lookup.get(claimId));
    const claim = (found && foundValue(found)) ?? template;
    const isListener =
      scoped.some((scope) => scope.volume === name) ||
      textAt(claim, 'spec', 'storageClassName') === LISTENER_STORAGE;
    if (claimId && found && found.state !== 'found') {
      const code = isListener ? 'GetListenerPvc' : 'GetClaim';
      errors.push(
        template && found.state === 'absent'
          ? brokenLink(code, claimId, name, 'has not been created yet', 'pending')
          : notFound(code, claimId, name, found),
      );
    }
    const secretClass = noteOf(template, SECRET_CLASS_ANNOTATION);
    if (secretClass) await follow('GetSecretClass', named(SECRET_CLASS, '', secretClass), name, errors);
    const isSecretVolume =
      secretClass !== undefined ||
      scopes.length > 0 ||
      textAt(template, 'spec', 'storageClassName') === SECRET_STORAGE;
    const listener = isListener && claim ? await listenerOf(name, claim, claimId, errors) : undefined;
    return {
      links: {
        name,
        claim: claimName,
        listener,
        secret: isSecretVolume ? { class: secretClass, scopes } : undefined,
      },
      errors,
    };
  }

  const resolved = await Promise.all(all.map(resolve));
  const volumes = resolved.map(({ links }) => links);
  const hasClaim = (name: string): boolean =>
    all.some(
      ([other, volume]) =>
        other === name && (templateOf(volume) ?? at(volume, 'persistentVolumeClaim')) !== undefined,
    );
  const dangling = scoped
    .filter(({ volume }) => !hasClaim(volume))
    .map(({ secret, volume }) =>
      brokenLink(
        'GetListenerVolume',
        self,
        volume,
        `has no such volume with a claim, though the scope of "${secret}" names it`,
      ),
    );
  const types = scoped.map(
    (scope) => volumes.find(({ name }) => name === scope.volume)?.listener?.serviceType,
  );
  const isTied =
    types.includes('NodePort') ||
    volumes.some(({ secret }) => secret?.scopes.some(({ type }) => type === 'node'));
  return {
    volumes,
    tiedToNode: isTied || (types.includes(undefined) ? undefined : false),
    uses,
    errors: [...dangling, ...resolved.flatMap(({ errors }) => errors)],
  };
}
