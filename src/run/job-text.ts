// What an app can hold, as far as the text of its job tells. That spares rendering the apps which cannot matter.
import type { RenderJob } from '../deployers/deployer.ts';
import { FLUX_INSTANCE } from '../deployers/flux-operator/kinds.ts';
import {
  DECLARING_KINDS,
  hasFixedName,
  mayDeclareApps,
  mayDeclareDirectories,
} from '../deployers/registry.ts';
import { oncePer, remember } from '../model/collections.ts';
import { decodeText } from '../model/encoding.ts';
import { isKind, type ObjectId } from '../model/identity.ts';
import { stringifyJson } from '../model/json-text.ts';
import { CRD } from '../model/kinds.ts';
import { buffersIn } from '../renderers/digest.ts';
import { type FileOrigin, originOf } from '../sources/revision.ts';
import type { Files } from '../sources/tree.ts';

/** A file, or a job's other values. Its text is searched once, however many apps have it. */
type Part = Buffer;

const NEWLINE = Buffer.from('\n');

/** A chart's schemas and notes name all kinds of objects, and become none. */
const isAboutChart = (path: string): boolean =>
  !path.includes('templates/') && /\.schema\.json$|(?:^|\/)schemas\/.*\.json$|\.md(?:\.gotmpl)?$/.test(path);

/** One part, since many releases can share a chart of hundreds of files. */
const textOfChart = oncePer((files: Files): Part =>
  Buffer.concat([...files].flatMap(([path, content]) => (isAboutChart(path) ? [] : [content, NEWLINE]))),
);

const partsOf = oncePer((job: RenderJob): Part[] => [
  ...job.inputs.flatMap((input) =>
    input.type === 'chart' ? [textOfChart(input.chart.files), ...buffersIn(input.values)] : buffersIn(input),
  ),
  ...(job.values === undefined ? [] : [Buffer.from(stringifyJson(job.values))]),
]);

const wordsIn = (text: string): string[] => text.toLowerCase().match(/[a-z\d]+/g) ?? [];
const wordsOf = oncePer((part: Part) => new Set(wordsIn(decodeText(part))));

/** Whether the job has each word of a phrase. Names are put together from prefixes and variables, so their parts count. */
export const mentions = (job: RenderJob, phrase: string): boolean =>
  wordsIn(phrase).every((word) => partsOf(job).some((part) => wordsOf(part).has(word)));

/** The kinds that a text spells out, and `*` if a template or a variable gives one. */
const kindsOf = oncePer(
  (part: Part) =>
    new Set(
      [
        ...decodeText(part).matchAll(
          /\bkind["']?\s*:?\s*["']?([A-Z]\w*)|\bkind["']?\s*:\s*["']?[{$*]|\b(configMap|secret)Generator\b/g,
        ),
      ].map(([, kind = '*', generated]) =>
        generated ? generated.charAt(0).toUpperCase() + generated.slice(1) : kind,
      ),
    ),
);

const kindsOfJob = oncePer((job: RenderJob) => new Set(partsOf(job).flatMap((part) => [...kindsOf(part)])));

const spellings = oncePer<Part, Map<string, boolean>>(() => new Map());
const spells = (part: Part, text: string): boolean =>
  remember(spellings(part), text, () => part.includes(text));

/** Whether it may tell how Flux is set up, which each of Flux's apps asks. */
export const mayInstallFlux = (job: RenderJob): boolean =>
  partsOf(job).some((part) => spells(part, FLUX_INSTANCE.kind) || spells(part, 'flux-instance'));

/** Whether an app that has not been rendered could have this object, or for an id with no name any of its kind. */
export function mayRender(job: RenderJob, id: ObjectId): boolean {
  const kinds = kindsOfJob(job);
  const hasKind =
    kinds.has(id.kind) || kinds.has(`${id.kind}Generator`) || (kinds.has('*') && mentions(job, id.kind));
  if (hasKind && hasFixedName(id)) return partsOf(job).some((part) => spells(part, id.name));
  // A CRD is sought by its group, and a generated name ends in a hash.
  return (
    hasKind &&
    mentions(job, isKind(id, CRD) && !id.name ? id.namespace : id.name.replace(/-[a-z\d]{10}$/, ''))
  );
}

const partMayDeclare = oncePer((part: Part) => mayDeclareApps(decodeText(part)));

export const mayDeclare = (job: RenderJob): boolean => partsOf(job).some(partMayDeclare);

/** Whether an app that it declares could read a file of this repository. */
export const mayLeadToFiles = (job: RenderJob, hasCharts: boolean): boolean =>
  partsOf(job).some((part) => mayDeclareDirectories(decodeText(part), hasCharts));

const declarationsInPart = oncePer(
  (part: Part) =>
    [...decodeText(part).matchAll(/^\{?"?apiVersion"?: *["']?([\w.]+)\//gm)].filter(([, group]) =>
      DECLARING_KINDS.some((kind) => kind.group === group),
    ).length,
);

/** About how many apps it declares. kustomize takes minutes for thousands, so they are counted before it runs. */
export const declarationsIn = (job: RenderJob): number =>
  partsOf(job).reduce((sum, part) => sum + declarationsInPart(part), 0);

/** The directories of this repository in which a program was run for it. */
export const programDirectoriesOf = (job: RenderJob | undefined): string[] => [
  ...(job?.evaluatedIn ? [job.evaluatedIn] : []),
  ...(job?.inputs ?? []).flatMap((input) => (input.type === 'command' && input.directory) || []),
];

/** The files of this repository that were read for it. */
export const filesReadBy = oncePer((job: RenderJob): FileOrigin[] =>
  buffersIn([job.inputs, job.consulted]).flatMap((content) => originOf(content) ?? []),
);
