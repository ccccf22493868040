import { Reader } from '../../cluster/reader.ts';
import { unique } from '../../model/collections.ts';
import { isKind } from '../../model/identity.ts';
import { CRD } from '../../model/kinds.ts';
import { enumerate } from '../../model/words.ts';
import { type Interest, scopeOf } from './interests.ts';
import { type Listener, Observer } from './observer.ts';

const sameNames = ({ names: a }: Interest, { names: b }: Interest): boolean =>
  a?.size === b?.size && [...(a ?? [])].every((name) => b?.has(name));

/** The watches of one plan. */
export class Observers {
  readonly #reader: Reader;
  readonly #listener: Listener;
  #running = new Map<string, Observer>();

  constructor(reader: Reader, listener: Listener) {
    [this.#reader, this.#listener] = [reader, listener];
  }

  /** Starts and stops watches to match. Whatever is read after this has settled is kept current. */
  async follow(interests: readonly Interest[]): Promise<void> {
    const before = this.#running;
    this.#running = new Map(
      interests.map((interest) => {
        const known = before.get(scopeOf(interest));
        const serves =
          known && sameNames(known.interest, interest) && known.interest.optional === interest.optional;
        return [
          scopeOf(interest),
          serves ? known : new Observer(this.#reader, interest, this.#listener, known),
        ];
      }),
    );
    for (const [scope, observer] of before) if (!this.#running.has(scope)) observer.stop();
    await Promise.all([...this.#running.values()].map(({ ready }) => ready));
  }

  /** A watched kind is no longer served. */
  get missesKind(): boolean {
    return [...this.#running.values()].some(({ fault }) => fault?.status === 404);
  }

  /** CRDs are not being watched, so a new kind would go unnoticed. */
  get blindToCrds(): boolean {
    return [...this.#running.values()].some(({ interest, fault }) => fault && isKind(interest.resource, CRD));
  }

  /** Why the plan may be out of date. The words stay the same for as long as the cause does. */
  get staleness(): string | undefined {
    const failing = [...this.#running.values()].filter(
      ({ fault, interest }) => fault && fault.status !== 404 && !(fault.status === 403 && interest.optional),
    );
    if (failing.length === 0) return undefined;
    if (failing.some(({ fault }) => fault?.status !== 403))
      return 'the watch is disconnected from the cluster, and keeps trying.';
    const kinds = unique(failing.map(({ interest }) => interest.resource.plural)).sort();
    return `this identity may not list and watch ${enumerate(kinds)}. Ask for those rights.`;
  }
}
