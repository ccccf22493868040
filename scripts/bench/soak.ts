// npm run soak -- [--events N]. Keeps changing a watched package of 1,000 objects; docs/performance.md has the method.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { Writer } from '../../src/cluster/changes.ts';
import { connect } from '../../src/cluster/connect.ts';
import { addressOf } from '../../src/cluster/paths.ts';
import { required } from '../../src/cluster/required.ts';
import { parseJson } from '../../src/model/json-text.ts';
import { isEqual } from '../../src/model/json.ts';
import { DEPLOYMENT } from '../../src/model/kinds.ts';
import { type KubeObject, withMarks } from '../../src/model/object.ts';
import { toYaml } from '../../src/report/formats/yaml.ts';
import { findBinaries } from '../../src/environments/control-plane/binaries.ts';
import { startControlPlane } from '../../src/environments/control-plane/control-plane.ts';
import { onExit, scratchDirectory } from '../../src/system/cleanup.ts';
import { runProgram } from '../../src/system/program.ts';
import { type Item, packageOf, seed } from './workload.ts';

const { values: options } = parseArgs({ options: { events: { type: 'string', default: '20000' } } });
const [EVENTS, SAMPLES, BURST] = [Number(options.events), 10, 20];

const plane = await startControlPlane(await findBinaries(process.env, console.error));
const { transport } = await connect({ kubeconfig: plane.kubeconfig });
const writer = new Writer(transport);
const items = packageOf(1000, 'soak');
await seed(writer, items);
const file = join(scratchDirectory('kubeplan-soak-').path, 'package.yaml');
writeFileSync(file, items.map(({ object }) => toYaml(object)).join('---\n'));

const flags = ['-f', file, '-o', 'json', '--kubeconfig', plane.kubeconfig];
const watch = fork('bin/kubeplan.js', ['watch', ...flags], {
  execArgv: ['--expose-gc', '--require', './scripts/bench/heap.cjs'],
  stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
});
onExit(() => watch.kill());
const lines = createInterface({ input: watch.stdout ?? process.stdin });
let [latest, reports] = ['', 0];
lines.on('line', (line) => ([latest, reports] = [line, reports + 1]));
await once(lines, 'line');

/** A label drifts, the status moves, or the object goes and comes back. Gives the number of events that it made. */
async function disturb({ resource, object }: Item, turn: number): Promise<number> {
  const apply = async (body: KubeObject): Promise<unknown> =>
    required(await writer.apply(resource, body, { manager: 'kubectl', force: true }), 'change an object');
  if (turn % 7 === 0) {
    required(await writer.delete(resource, addressOf(object), {}), 'delete an object');
    await apply(object);
    return 2;
  }
  if (turn % 3 === 0 && resource === DEPLOYMENT)
    required(
      await writer.patch(resource, addressOf(object), {
        type: 'merge',
        subresource: 'status',
        body: { status: { replicas: turn } },
      }),
      'set a status',
    );
  else await apply(withMarks(object, 'labels', { turn: String(turn) }));
  return 1;
}

async function untilQuiet(): Promise<void> {
  for (let seen = -1; seen !== reports; await sleep(3000)) seen = reports;
}

console.log('| Events | Reports | Heap MB | Resident MB |\n| --- | --- | --- | --- |');
const heaps: number[] = [];
for (let [events, turn] = [0, 0]; events < EVENTS;) {
  const burst = Array.from({ length: BURST }, () => ++turn).map((each) =>
    disturb(items[(each * 37) % items.length] as Item, each),
  );
  events += (await Promise.all(burst)).reduce((sum, made) => sum + made);
  if (events < ((heaps.length + 1) * EVENTS) / SAMPLES) continue;
  await untilQuiet();
  watch.send('measure');
  const [{ heapUsed, rss }] = (await once(watch, 'message')) as [NodeJS.MemoryUsage];
  heaps.push(heapUsed);
  console.log(
    `| ${events} | ${reports} | ${(heapUsed / 2 ** 20).toFixed(1)} | ${(rss / 2 ** 20).toFixed(0)} |`,
  );
}

const delays: number[] = [];
for (const { resource, object } of items.slice(0, 21)) {
  const [startedAt, shown] = [performance.now(), once(lines, 'line')];
  required(
    await writer.apply(resource, withMarks(object, 'labels', { turn: 'last' }), {
      manager: 'kubectl',
      force: true,
    }),
    'change an object',
  );
  await shown;
  delays.push(Math.round(performance.now() - startedAt));
}
await untilQuiet();
delays.sort((a, b) => a - b);
const fresh = await runProgram(process.execPath, ['bin/kubeplan.js', 'plan', ...flags]);
const isSame = isEqual(parseJson(latest), parseJson(fresh.stdout.toString()));
const growth = (heaps.at(-1) ?? NaN) / (heaps[1] ?? NaN);
console.log(`\nOne drift shows after ${delays[10]} ms (median of 21), and ${delays[20]} ms at most.`);
console.log(
  `The last heap is ${growth.toFixed(2)} times the second. The plan ${isSame ? 'equals' : 'DIFFERS FROM'} a fresh one.`,
);
await plane.stop();
process.exit(isSame && growth < 1.1 ? 0 : 1);
