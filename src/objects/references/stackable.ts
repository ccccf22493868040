// The names and the scope syntax of Stackable's listener and secret operators.
import type { GroupKind, Resource } from '../../model/identity.ts';

const listeners = (kind: string, plural: string, namespaced: boolean): Resource => ({
  group: 'listeners.stackable.tech',
  version: 'v1alpha1',
  kind,
  plural,
  namespaced,
});

export const LISTENER = listeners('Listener', 'listeners', true);
export const LISTENER_CLASS = listeners('ListenerClass', 'listenerclasses', false);
export const POD_LISTENERS = listeners('PodListeners', 'podlisteners', true);
export const SECRET_CLASS: GroupKind = { group: 'secrets.stackable.tech', kind: 'SecretClass' };

export const LISTENER_STORAGE = 'listeners.stackable.tech';
export const SECRET_STORAGE = 'secrets.stackable.tech';
export const LISTENER_NAME_ANNOTATION = 'listeners.stackable.tech/listener-name';
export const LISTENER_CLASS_ANNOTATION = 'listeners.stackable.tech/listener-class';
export const SECRET_CLASS_ANNOTATION = 'secrets.stackable.tech/class';
export const SCOPE_ANNOTATION = 'secrets.stackable.tech/scope';

export type Scope =
  { readonly type: 'node' | 'pod' } | { readonly type: 'service' | 'listener-volume'; readonly name: string };

/** As the operator reads it: nothing is trimmed, and an empty entry is an error. */
export function parseScopes(text: string | undefined): { scopes: Scope[]; invalid: string[] } {
  const entries = (text?.split(',') ?? []).map((entry): Scope | string => {
    if (entry === 'node' || entry === 'pod') return { type: entry };
    const [, type, name] = /^(service|listener-volume)=(.+)$/s.exec(entry) ?? [];
    return name ? { type: type === 'service' ? type : 'listener-volume', name } : entry;
  });
  return {
    scopes: entries.filter((entry) => typeof entry !== 'string'),
    invalid: entries.filter((entry) => typeof entry === 'string'),
  };
}
