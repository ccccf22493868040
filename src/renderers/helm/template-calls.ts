// Finds which of a chart's templates call the functions whose results a render cannot be sure of.
import { oncePer, remember } from '../../model/collections.ts';
import type { ChartTexts } from './chart-texts.ts';

export interface Call {
  readonly pattern: RegExp;
  /** Completes "Its template …". */
  readonly effect: string;
}

export const TIME: Call = { pattern: /(?<![\w.$])(?:now|ago)\b/, effect: 'uses the time' };
export const LOOKUP: Call = { pattern: /(?<![\w.$])lookup\s/, effect: 'looks up objects in the cluster' };
export const REVISION: Call = { pattern: /\.Release\.Revision\b/, effect: "uses the release's revision" };

export const IS_UPGRADE: Call = {
  pattern: /\.Release\.Is(?:Upgrade|Install)\b/,
  effect: 'asks whether this is an upgrade',
};
export const VALUES: Call = {
  pattern: /\.Values\b/,
  effect: "uses values, and the release's own are reused but may not be read",
};
const RANDOM =
  /(?<![\w.$])(?:rand(?:Alpha|AlphaNum|Ascii|Numeric|Bytes|Int)|uuidv4|shuffle|gen(?:CA|PrivateKey|SelfSignedCert|SignedCert)\w*|htpasswd|bcrypt|encryptAES)\b/;

/** The functions for dates take the time for a value that is no date, and go by the machine's time zone. */
const CLOCK =
  /(?<![\w.$"])(?:now|ago|date|date_in_zone|durationRound|(?:html|to|mustTo)Date|\w*[dD]ateInZone)\b/;

const actionsIn = (text: string): string[] =>
  [...text.matchAll(/\{\{-?\s*(\/\*.*?\*\/\s*-?|.*?)\}\}/gs)].map(([, action = '']) => action);

/** Values count too, since `tpl` can run them. */
const calling =
  (functions: RegExp) =>
  (texts: Iterable<string>): boolean =>
    [...texts].some(
      (text) =>
        functions.test(text) &&
        actionsIn(text).some((action) => !action.startsWith('/*') && functions.test(action)),
    );

export const [callsRandom, callsClock] = [calling(RANDOM), calling(CLOCK)];

export const chartCallsRandom = oncePer((files: ChartTexts) => callsRandom(files.values()));
export const chartListsKeys = oncePer((files: ChartTexts) =>
  calling(/(?<![\w.$"])(?:keys|values) /)(files.values()),
);
export const chartCallsClock = oncePer((files: ChartTexts) => callsClock(files.values()));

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
  for (const action of actionsIn(text)) {
    const defined = /^define\s+"(.*?)"/.exec(action)?.[1];
    if (defined !== undefined) units.push((current = { name: defined, code: '' }));
    if (!action.startsWith('/*')) current.code += ` ${action} `;
    if (current !== file)
      depth += /^(?:define|if|range|with|block)\b/.test(action) ? 1 : /^end\b/.test(action) ? -1 : 0;
    if (depth === 0) current = file;
  }
  return units;
}

const unitsIn = oncePer((files: ChartTexts) =>
  [...files].filter(([path]) => path.includes('templates/')).flatMap(([path, text]) => unitsOf(path, text)),
);

type ReasonOf = (path: string) => string | undefined;

const knownCallers = oncePer<ChartTexts, Map<string, ReasonOf>>(() => new Map());

/** Gives, for a template's path, why it is not sure: it makes one of the `calls`, itself or through what it includes. */
export const callersAmong = (files: ChartTexts, calls: readonly Call[]): ReasonOf =>
  remember(knownCallers(files), calls.map(({ effect }) => effect).join(), () => findCallers(files, calls));

function findCallers(files: ChartTexts, calls: readonly Call[]): ReasonOf {
  const units = unitsIn(files);
  const effects = new Map<string, string>();
  for (const { name, code } of units) {
    const call = calls.find(
      ({ pattern }) => pattern.test(code) && pattern.test(code.replace(/"(?:[^"\\]|\\.)*"/g, '""')),
    );
    if (call) effects.set(name, call.effect);
  }
  // A Map's iterator also yields what is added while it runs.
  for (const [caller, effect] of effects) {
    // A file is included by a path that ends in its own, as for a checksum.
    const mention = `${caller.replace(/^(?:charts\/)?templates(?=\/)/, '')}"`;
    for (const { name, code } of units)
      if (!effects.has(name) && code.includes(mention.startsWith('/') ? mention : `"${mention}`))
        effects.set(name, effect);
  }
  return (path) => {
    const effect = effects.get(nameOf(path));
    return effect && `Its template ${effect}, so Helm may render it otherwise.`;
  };
}
