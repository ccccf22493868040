// Finds the templates of a chart that `helm template` cannot render as an upgrade will.
import type { Templates } from '../../manifests/chart-files.ts';

const CAUSES: readonly (readonly [RegExp, string])[] = [
  [/(?<![\w.$])lookup\s/, 'looks up objects in the cluster'],
  [
    /(?<![\w.$])(?:rand(?:Alpha|AlphaNum|Ascii|Numeric|Bytes|Int)|uuidv4|shuffle|gen(?:CA|PrivateKey|SelfSignedCert|SignedCert)\w*|htpasswd|bcrypt|encryptAES|now)\b/,
    'makes up a value at each run',
  ],
  [/\.Release\.Revision\b/, "uses the release's revision"],
];

/** A subchart's directory need not have the name that Helm prints, so subcharts' templates are told apart by file alone. */
const nameOf = (path: string): string => path.replace(/^charts\/.*?\/(?=templates\/)/, 'charts/');

interface Unit {
  readonly name: string;
  readonly code: string;
}

/** A file's own code, and each `define` in it. */
function unitsOf(path: string, text: string): Unit[] {
  const file = { name: nameOf(path), code: '' };
  const units = [file];
  let [current, depth] = [file, 0];
  for (const [, action = ''] of text.matchAll(/\{\{-?\s*(\/\*.*?\*\/\s*-?|.*?)\}\}/gs)) {
    const defined = /^define\s+"(.*?)"/.exec(action)?.[1];
    if (defined !== undefined) units.push((current = { name: defined, code: '' }));
    if (!action.startsWith('/*')) current.code += ` ${action} `;
    if (current !== file)
      depth += /^(?:define|if|range|with|block)\b/.test(action) ? 1 : /^end\b/.test(action) ? -1 : 0;
    if (depth === 0) current = file;
  }
  return units;
}

/** Gives, for a template's path, what it does that cannot be foreseen, itself or through what it includes. */
export function unpredictableAmong(templates: Templates): (path: string) => string | undefined {
  const units = [...templates].flatMap(([path, text]) => unitsOf(path, text));
  const causes = new Map<string, string>();
  for (const { name, code } of units) {
    const [, cause] =
      CAUSES.find(([pattern]) => pattern.test(code.replace(/"(?:[^"\\]|\\.)*"/g, '""'))) ?? [];
    if (cause) causes.set(name, cause);
  }
  // A Map's iterator also yields what is added while it runs.
  for (const [unit, cause] of causes) {
    // A file is included by a path that ends in its own, as for a checksum.
    const mention = `${unit.replace(/^(?:charts\/)?templates(?=\/)/, '')}"`;
    for (const { name, code } of units)
      if (!causes.has(name) && code.includes(mention.startsWith('/') ? mention : `"${mention}`))
        causes.set(name, cause);
  }
  return (path) => {
    const cause = causes.get(nameOf(path));
    return cause && `Its template ${cause}, so Helm may render it otherwise.`;
  };
}
