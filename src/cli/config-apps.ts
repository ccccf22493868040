// Which config a plan goes by when a branch edits it. The base's holds. The branch's may add apps and gates, and may move
// an app whose old input is gone.
import { indexBy, unique } from '../model/collections.ts';
import { noticeIf } from '../model/finding.ts';
import { isEqual, isList, type Json, type JsonObject, without } from '../model/json.ts';
import type { Incomplete } from '../model/plan.ts';
import { enumerate } from '../model/words.ts';
import { type Config, withBaseRules } from '../report/config/config.ts';
import { CONFIG_KEYS } from './flags.ts';
import { namesInput } from './settings.ts';

const INPUT_KEYS = ['filename', 'kustomize', 'chart', 'values'];

export interface HeldSettings {
  readonly settings: JsonObject;
  /** The keys in which the branch differs, and is not followed. */
  readonly overruled: readonly string[];
}

/**
 * One entry of `apps`, or the `defaults`. `base` is undefined for an app that the branch adds. `exists` tells whether a
 * path of the config is in the work tree.
 */
export function heldToBase(
  branch: JsonObject,
  base: JsonObject | undefined,
  exists: (path: string) => boolean,
): HeldSettings {
  const pathsAt = (settings: JsonObject, key: string): string[] => [settings[key] ?? []].flat().map(String);
  const hasMoved = base !== undefined && INPUT_KEYS.some((key) => !pathsAt(base, key).every(exists));
  function valueOf(key: string): Json | undefined {
    const [ours, theirs] = [branch[key], base?.[key]];
    switch (CONFIG_KEYS.get(key)?.onBranch ?? 'branch') {
      case 'branch':
        return ours;
      case 'either':
        return theirs === true || ours;
      case 'base-only':
        return theirs;
      case 'base':
        return base ? theirs : ours;
      case 'input': {
        if (base && !hasMoved) return theirs;
        // What is still there stays in the plan, or a copy could stand in for it.
        const staying = base && INPUT_KEYS.includes(key) ? pathsAt(base, key).filter(exists) : [];
        return staying.length === 0
          ? ours
          : isList(theirs)
            ? unique([...staying, ...pathsAt(branch, key)])
            : theirs;
      }
    }
  }
  const keys = unique([...Object.keys(branch), ...Object.keys(base ?? {})]);
  const settings = without(Object.fromEntries(keys.map((key) => [key, valueOf(key)])));
  const isOverruled = (key: string): boolean =>
    CONFIG_KEYS.get(key)?.onBranch !== 'either' && !isEqual(settings[key], branch[key]);
  return { settings, overruled: keys.filter(isOverruled) };
}

export interface HeldConfig {
  /** With the `defaults` and `apps` that count, and the rules of both. */
  readonly config: Config;
  /** The apps whose new input is not planned. */
  readonly incomplete: readonly Incomplete[];
}

/** `hasInput` says that the command line or discovery gives the apps, so that the branch's defaults define none. */
export function configHeldToBase(
  branch: Config,
  base: Config,
  exists: (path: string) => boolean,
  hasInput: boolean,
): HeldConfig {
  const definesApps = (config: Config): boolean => config.apps.length > 0 || namesInput(config.defaults);
  const defaults = heldToBase(
    branch.defaults,
    hasInput || definesApps(base) ? base.defaults : undefined,
    exists,
  );
  const atBase = indexBy(base.apps, ({ name }) => String(name));
  const apps = branch.apps.map((entry) => heldToBase(entry, atBase.get(String(entry.name)), exists));
  // No deployer reads the config, so removing an entry removes nothing.
  const removed = base.apps.filter(({ name }) => !branch.apps.some((entry) => entry.name === name));
  const kept = removed.filter((entry) =>
    INPUT_KEYS.some((key) => [entry[key] ?? []].flat().map(String).some(exists)),
  );

  const held = [
    { ...defaults, name: undefined },
    ...apps.map((each) => ({ ...each, name: String(each.settings.name) })),
  ];
  const overruled = held.flatMap(({ name, overruled: keys }) =>
    keys.map((key) => `${key} of ${name ?? 'the defaults'}`),
  );
  const merged = withBaseRules(branch, base);
  const notices = [
    ...noticeIf(
      removed.length > 0,
      'app-removed',
      `The branch removes ${enumerate(removed.map(({ name }) => String(name)))} from the config. That deletes nothing, and an app whose input is still there is planned as the base defines it.`,
    ),
    ...noticeIf(
      overruled.length > 0,
      'config-differs',
      `The branch changes the config's ${enumerate(overruled)}. This plan uses the base's, so that a branch cannot choose what is checked.`,
    ),
  ];
  const addsPath = ({ settings }: HeldSettings, written: JsonObject): boolean =>
    INPUT_KEYS.some((key) =>
      [written[key] ?? []].flat().some((path) => ![settings[key]].flat().includes(path)),
    );
  const unplanned = [
    ...(!hasInput && base.apps.length === 0 && addsPath(defaults, branch.defaults) ? ['main'] : []),
    ...apps
      .filter((each, index) => addsPath(each, branch.apps[index] ?? {}))
      .map(({ settings }) => String(settings.name)),
  ];
  return {
    config: {
      ...merged,
      defaults: defaults.settings,
      apps: [...apps.map(({ settings }) => settings), ...kept],
      notices: [...merged.notices, ...notices],
    },
    incomplete: unplanned.map((app) => ({
      code: 'unrendered',
      app,
      message:
        "The branch's config gives it another input while the old one is still there, so only the old one is planned. Remove that, or add a new app.",
    })),
  };
}
