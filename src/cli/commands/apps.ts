// Draws the tree of apps, or prints a config for its roots.
import { unique } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { without } from '../../model/json.ts';
import { withoutCredentials } from '../../model/words.ts';
import { CONFIG_NAME } from '../../renderers/files/find.ts';
import { formatAppTree } from '../../report/formats/app-tree.ts';
import { formatJson } from '../../report/formats/json.ts';
import { formatYaml } from '../../report/formats/yaml.ts';
import { listApps } from '../../run/list-apps.ts';
import { openRepository } from '../../run/sources.ts';
import { type DiscoveredConfig, discoverIn } from '../discovered.ts';
import { EXIT } from '../exit-codes.ts';
import type { FlagsOf } from '../flags.ts';
import { type RunFlags, runWithoutCluster } from '../run.ts';
import { namesInput } from '../settings.ts';
import { note, print, withProgress } from '../terminal.ts';

export type Flags = Omit<RunFlags, 'output'> & FlagsOf<'appsFormat'>;

const CONTEXT_ADVICE =
  "# A context keeps the clusters apart in a sandbox. To plan against them, use your kubeconfig's names.\n";

function configText({ apps, entries, top }: DiscoveredConfig): string {
  const urls = unique(
    apps.flatMap(({ ownSources }) => ownSources.flatMap(({ url }) => (url ? withoutCredentials(url) : []))),
  );
  const defaults =
    urls.length > 0 ? { sources: Object.fromEntries(urls.map((url) => [url, top])) } : undefined;
  const text = formatYaml(without({ defaults, apps: entries.filter(({ helmfile }) => !helmfile) }));
  return apps.some(({ cluster }) => cluster) ? CONTEXT_ADVICE + text : text;
}

export async function run({ output, ...given }: Flags): Promise<number> {
  if (output === 'config') {
    if (namesInput(given))
      throw new UserError('-o config prints what discovery finds, and takes no -f, -k or --chart.');
    const revisions = await openRepository({ near: '.', isConfined: true });
    const found = await discoverIn(revisions, given.config ?? CONFIG_NAME);
    for (const { message } of found.notices.slice(0, 1)) note(message);
    await print(configText(found));
    return EXIT.fine;
  }
  const { run } = await runWithoutCluster(given);
  const apps = await listApps(run, withProgress);
  await print(
    output === 'json' ? formatJson({ apps: apps.map((app) => without({ ...app })) }, 2) : formatAppTree(apps),
  );
  return EXIT.fine;
}
