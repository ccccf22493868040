// Argo CD's and the Flux Operator's sets use Go templates with Sprig. Helm has both, so it evaluates them as a chart.
import { oncePerDigest } from '../digest.ts';
import type { ChartInput } from './chart.ts';
import { runHelm } from './helm.ts';

const runTemplates = oncePerDigest((input: ChartInput) => runHelm(['template'], input));

/** What a chart of these files prints. */
export const evaluateAsChart = (files: Readonly<Record<string, string>>): Promise<string> =>
  runTemplates({
    type: 'chart',
    chart: {
      name: "the set's templates",
      files: new Map(Object.entries(files).map(([path, text]) => [path, Buffer.from(text)])),
      isLocal: false,
    },
    release: 'set',
    namespace: 'default',
    values: { files: [] },
    flags: [],
  });
