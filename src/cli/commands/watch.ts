import { Writer } from '../../cluster/changes.ts';
import { type Cluster, openCluster } from '../../cluster/cluster.ts';
import { bindingLine } from '../../hooks/binding.ts';
import { Operator } from '../../hooks/operator.ts';
import { CONFIG_NAME } from '../../manifests/files.ts';
import { inputFiles } from '../../manifests/input-files.ts';
import { loadInput } from '../../manifests/input.ts';
import type { Loaded } from '../../manifests/load.ts';
import { messageOf, UserError } from '../../model/errors.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { WATCH_FORMATS } from '../../render/render.ts';
import { toReport } from '../../report/report.ts';
import { pollFiles } from '../../system/poll.ts';
import { writePrivateFile } from '../../system/private-file.ts';
import { LivePlan } from '../../watch/live-plan.ts';
import type { Wish } from '../../watch/replanner.ts';
import { EXIT } from '../exit-codes.ts';
import type { CheckFlags, OutputFlags } from '../flags.ts';
import { type View, viewFor } from '../live-view.ts';
import {
  capabilitiesOf,
  inputOf,
  optionsOf,
  type PlanFlags,
  readAndConnect,
  refuseEmpty,
  settingsFor,
  wantedOf,
  withInputNotices,
} from '../planning.ts';
import { reportingOf, type Settings, settle } from '../settings.ts';

export interface Flags extends PlanFlags, OutputFlags, CheckFlags {
  readonly hooks?: string;
  readonly dump?: string;
}

interface Reading extends Wish {
  readonly settings: Settings<Flags>;
  readonly loaded: Loaded;
}

function readingOf(given: Settings<Flags>, loaded: Loaded, cluster: Cluster): Reading {
  const settings = settingsFor(given, cluster, loaded.manifests);
  return {
    settings,
    loaded,
    input: wantedOf(loaded, cluster.namespace, settings.flags),
    optionsFor: (deployer) => optionsOf(settings, deployer),
  };
}

/** Resolves on a signal, or when the reader of the output has gone. */
const stopRequest = (): Promise<void> =>
  new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve());
    process.stdout.once('error', () => resolve());
  });

function describeHooks(operator: Operator | undefined, dump: string | undefined, view: View): void {
  const bindings = operator?.bindings() ?? [];
  try {
    if (dump) writePrivateFile(dump, `${stringifyJson({ formatVersion: 1, bindings }, 2)}\n`);
  } catch (error) {
    view.log(`kubeplan: ${messageOf(error)}`);
  }
  view.log(bindings.map(bindingLine).join('\n') || 'No hook has a kubernetes binding.');
}

export async function run(given: Flags): Promise<number> {
  if (given.dump && !given.hooks)
    throw new UserError("--dump writes the hooks' snapshots. Pass --hooks as well.");
  const settings = await settle(given);
  // A format from the config may be one that suits a single plan alone.
  const output = WATCH_FORMATS.find((format) => format === settings.flags.output);
  const view = viewFor({ ...settings.flags, output });
  let operator: Operator | undefined;
  process.on('SIGUSR2', () => describeHooks(operator, given.dump, view));

  const watch = async (): Promise<never> => {
    let live: LivePlan<Reading> | undefined = undefined;
    let editedEarly = false;
    let files = inputFiles(inputOf(settings.flags));
    pollFiles(
      () => [given.config ?? CONFIG_NAME, ...files()],
      () => (live ? live.filesChanged() : (editedEarly = true)),
    );

    const { loaded, session } = await readAndConnect(settings.flags);
    const { access, transport, cluster } = session;
    const rediscover = (): Promise<Cluster> => openCluster(access, transport);
    if (given.hooks) {
      operator = new Operator(given.hooks, {
        access,
        cluster,
        rediscover,
        writer: new Writer(transport),
        log: view.log,
      });
      await operator.load();
    }

    let shown = '';
    live = new LivePlan<Reading>(cluster, {
      rediscover,
      async load(now) {
        const fresh = await settle(given);
        const input = inputOf(fresh.flags);
        files = inputFiles(input);
        const read = await loadInput(input, () => capabilitiesOf(now, fresh.flags));
        refuseEmpty(read, fresh.flags);
        return readingOf(fresh, read, now);
      },
      async show(plan, reading) {
        const [whole, reporting] = [
          withInputNotices(plan, reading.loaded, reading.settings.config),
          reportingOf(reading.settings),
        ];
        const report = toReport(whole, reporting);
        const text = stringifyJson(report);
        if (text === shown) return;
        shown = text;
        operator?.planChanged(
          reporting.showSecrets
            ? toReport(whole, { ...reporting, showSecrets: false, isStored: true })
            : report,
        );
        await view.show(report);
      },
    });
    if (editedEarly) live.filesChanged();
    await live.start(readingOf(settings, loaded, cluster));
    return Promise.race([live.follow(), ...(operator ? [operator.run()] : [])]);
  };

  try {
    await Promise.race([watch(), stopRequest()]);
    return EXIT.fine;
  } finally {
    await operator?.stop();
  }
}
