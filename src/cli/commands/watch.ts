import { capabilitiesOf } from '../../cluster/capabilities.ts';
import { Writer } from '../../cluster/changes.ts';
import { rediscover } from '../../cluster/connect.ts';
import { type Environment, NO_PROGRESS } from '../../environments/environment.ts';
import { liveEnvironment } from '../../environments/live.ts';
import { messageOf, UserError } from '../../model/errors.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { CONFIG_NAME } from '../../renderers/files/find.ts';
import { WATCH_FORMATS } from '../../report/formats/registry.ts';
import { toReport } from '../../report/report.ts';
import { reportOptionsOf } from '../../run/report.ts';
import { FileWatch } from '../../system/poll.ts';
import { writePrivateFile } from '../../system/private-file.ts';
import { realPath } from '../../system/repository.ts';
import { connectOptionsOf, type PlanFlags } from '../app.ts';
import { EXIT } from '../exit-codes.ts';
import type { AppFlags, CheckFlags, FlagsOf, OutputFlags } from '../flags.ts';
import { type View, viewFor } from '../live-view.ts';
import { renderOneApp } from '../run.ts';
import { planSettingsOf, settleOneApp } from '../settings.ts';
import { bindingLine } from '../watch/hooks/binding.ts';
import { Operator } from '../watch/hooks/operator.ts';
import { LivePlan } from '../watch/live-plan.ts';
import type { WatchedApp } from '../watch/replanner.ts';

export type Flags = PlanFlags & OutputFlags & CheckFlags & AppFlags & FlagsOf<'watch'>;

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
  const settings = await settleOneApp(given, 'watch');
  // A format from the config may be one that suits a single plan alone.
  const output = WATCH_FORMATS.find((format) => format === settings.flags.output);
  const view = viewFor({ ...settings.flags, output });
  let operator: Operator | undefined;
  process.on('SIGUSR2', () => describeHooks(operator, given.dump, view));

  const watch = async (): Promise<never> => {
    let live: LivePlan | undefined = undefined;
    let editedEarly = false;
    const files = new FileWatch();
    files.poll(() => (live ? live.filesChanged() : (editedEarly = true)));

    const environment = liveEnvironment(connectOptionsOf(settings.flags));
    const load = async (now: Environment): Promise<WatchedApp> => {
      const [onAccess, config] = [files.startReading(), given.config ?? CONFIG_NAME];
      for (const path of [config, realPath(config)]) onAccess(path, false);
      const current = await settleOneApp(given, 'watch');
      return {
        rendered: await renderOneApp(current.flags, now, { onAccess }),
        settings: { ...planSettingsOf(current), progress: NO_PROGRESS },
      };
    };
    const first = await load(environment);
    const session = await environment.session();
    const { access, transport, cluster } = session;
    if (given.hooks) {
      operator = new Operator(given.hooks, {
        access,
        cluster,
        rediscover: () => rediscover(session),
        writer: new Writer(transport),
        log: view.log,
      });
      await operator.load();
    }

    let shown = '';
    live = new LivePlan(cluster, {
      rediscover: () => rediscover(session),
      load: async (now) =>
        load({ ...environment, cluster: async () => now, capabilities: async () => capabilitiesOf(now) }),
      async show({ plan: whole, config }) {
        const reporting = reportOptionsOf(config, given);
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
    await live.start(first);
    return Promise.race([live.follow(), ...(operator ? [operator.run()] : [])]);
  };

  try {
    await Promise.race([watch(), stopRequest()]);
    return EXIT.fine;
  } finally {
    await operator?.stop();
  }
}
