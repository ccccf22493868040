import { groupBy, remember } from '../model/collections.ts';
import { apiVersionOf, type GroupKind, kindKey, type Resource } from '../model/identity.ts';
import type { GroupVersion, ServedResource } from './discovery.ts';
import { isPathSegment } from './paths.ts';

export type Mapping =
  | { readonly state: 'served'; readonly resource: ServedResource }
  /** The kind may exist, but the API that would serve it is down. */
  | { readonly state: 'unavailable'; readonly why: string }
  /** `servedAs` is the kind at its preferred version, if it is only the version that is unknown. */
  | { readonly state: 'unknown'; readonly servedAs?: ServedResource };

type Ask = (group: string, version: string) => Promise<GroupVersion | undefined>;

/** The REST mapper: from a kind to the resource that serves it. */
export class Mapper {
  readonly versions: readonly GroupVersion[];
  readonly #byKind: ReadonlyMap<string, readonly ServedResource[]>;
  readonly #ask: Ask;
  readonly #asked = new Map<string, Promise<GroupVersion | undefined>>();

  constructor(versions: readonly GroupVersion[], ask: Ask) {
    this.versions = versions;
    this.#ask = ask;
    this.#byKind = groupBy(
      versions.flatMap((entry) => (entry.unavailable ? [] : entry.resources)),
      kindKey,
    );
  }

  /** Each kind once, at its preferred version. */
  get kinds(): ServedResource[] {
    return [...this.#byKind.values()].flatMap((resources) => resources.slice(0, 1));
  }

  preferred(kind: GroupKind): ServedResource | undefined {
    return this.#byKind.get(kindKey(kind))?.[0];
  }

  serves(resource: Resource): boolean {
    return this.#byKind.get(kindKey(resource))?.some(({ version }) => version === resource.version) === true;
  }

  /** Without a version, the preferred one. Discovery's summary lags, so a miss is put to the group itself. */
  async find(kind: GroupKind, version?: string): Promise<Mapping> {
    const known = this.#byKind.get(kindKey(kind)) ?? [];
    const resource = known.find((candidate) => version === undefined || candidate.version === version);
    if (resource) return { state: 'served', resource };
    const candidates =
      version === undefined
        ? this.versions.filter(({ group }) => group === kind.group).map((entry) => entry.version)
        : [version];
    const answers = await Promise.all(
      candidates
        .filter((name) => isPathSegment(name) && isPathSegment(kind.group))
        .map((name) => this.#confirm(kind.group, name)),
    );
    const late = answers
      .flatMap((answer) => answer?.resources ?? [])
      .find((candidate) => candidate.kind === kind.kind);
    if (late) return { state: 'served', resource: late };
    const down = answers.find((answer) => answer?.unavailable);
    return down
      ? { state: 'unavailable', why: `the API ${apiVersionOf(down)} is unavailable (${down.unavailable})` }
      : { state: 'unknown', servedAs: known[0] };
  }

  /** By kind, plural, singular or short name in any case, with an optional group: `deploy`, `widgets.example.com`. */
  named(word: string, apiVersion?: string): ServedResource | undefined {
    const [name = '', ...group] = word.toLowerCase().split('.');
    return [...this.#byKind.values()]
      .flat()
      .find(
        (resource) =>
          [resource.kind.toLowerCase(), resource.plural, ...resource.aliases].includes(name) &&
          (group.length === 0 || resource.group === group.join('.')) &&
          (!apiVersion || apiVersionOf(resource) === apiVersion),
      );
  }

  #confirm(group: string, version: string): Promise<GroupVersion | undefined> {
    const stale = this.versions.find(
      (entry) => entry.group === group && entry.version === version && entry.unavailable,
    );
    return remember(this.#asked, `${group}/${version}`, async () => stale ?? this.#ask(group, version));
  }
}
