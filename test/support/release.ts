// A chart in a lab, with the real Helm of one major version.
import { delimiter, join } from 'node:path';
import { expect, inject } from 'vitest';
import { openLab } from './lab.ts';
import { run, tempDir } from './process.ts';
import { reportOf } from './report.ts';
import { yamlOf } from './repository.ts';

export async function openRelease(major) {
  const lab = await openLab();
  const home = tempDir();
  Object.assign(lab.env, {
    PATH: [inject('helm')[major], lab.env.PATH].join(delimiter),
    XDG_CACHE_HOME: home,
    XDG_CONFIG_HOME: home,
  });
  const helm = (...args) => run(join(inject('helm')[major], 'helm'), args, lab.options());
  const chart = (objects, files = {}) =>
    lab.write({
      'chart/Chart.yaml': '{apiVersion: v2, name: app, version: 1.0.0}',
      'chart/templates/all.yaml': yamlOf(...objects),
      ...files,
    });
  const upgrade = async (...args) =>
    expect(await helm('upgrade', '--install', 'shop', 'chart', ...args)).toMatchObject({ code: 0 });
  const tryPlan = (...args) =>
    lab.kubeplan([
      'plan',
      ...(args.includes('--chart') ? [] : ['--chart', 'chart']),
      '--inventory',
      'helm:shop',
      '-o',
      'json',
      ...args,
    ]);
  return { lab, helm, chart, upgrade, tryPlan, plan: async (...args) => reportOf(await tryPlan(...args)) };
}

export const configMapTemplate = (name, data) =>
  `---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  ${data.join('\n  ')}\n`;
