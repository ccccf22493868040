// The main pane: the overview, an app or an object.
import { splitLines } from '../../objects/diff/hunks.ts';
import type {
  PageApp,
  PageData,
  PageGroup,
  PageMessage,
  PageObject,
  PageRemark,
} from '../formats/page-data.ts';
import { addressOf, OVERVIEW } from './addresses.ts';
import { type Child, element } from './dom.ts';
import { fold, inBatches } from './folds.ts';
import { hasMatch, marked } from './marks.ts';
import { sideBySide } from './side-by-side.ts';

const LINE_CLASSES: Readonly<Record<string, string>> = {
  '+': 'create',
  '-': 'delete',
  '~': 'update',
  '…': 'unchanged',
};

const classOf = (line: string): string => LINE_CLASSES[line[0] ?? ''] ?? '';

/** It takes the focus when the link that had it leaves the page. */
const heading = (...children: Child[]): HTMLElement => element('h2', { tabindex: '-1' }, children);

const aside = (text: string | undefined): Child => text && element('span', { class: 'aside' }, marked(text));

const remarkView = ({ level, label, text }: PageRemark): HTMLElement =>
  element('p', { class: `remark ${level}` }, [element('b', {}, [label]), ' ', ...marked(text)]);

const linesView = (key: string, lines: readonly string[], batch: number, isDiff = true): HTMLElement =>
  inBatches(
    key,
    lines,
    batch,
    (line) => element('div', { class: isDiff ? classOf(line) : '' }, marked(line)),
    'changes',
  );

const appLink = (app: PageApp): HTMLElement => element('a', { href: addressOf(app) }, marked(app.name));

const linkTo = (object: PageObject, showsSource = false): HTMLElement =>
  element('div', {}, [
    element('span', { class: `verb ${object.action}` }, [`${object.verb} `]),
    element('a', { href: addressOf(object) }, marked(object.title)),
    aside(object.app && ` of ${object.app}`),
    showsSource && aside(object.source && ` in ${object.source}`),
  ]);

const withRemarks = (object: PageObject): HTMLElement =>
  element('div', { class: 'entry' }, [
    linkTo(object, true),
    ...object.remarks.filter(({ level }) => level !== 'info').map(remarkView),
  ]);

const section = <T>(
  title: string,
  items: readonly T[],
  draw: (item: T, key: string) => Node,
  batch = 50,
): Child =>
  items.length > 0 &&
  element('section', {}, [element('h3', {}, [title]), inBatches(title, items, batch, draw)]);

const breadcrumbs = (app?: PageApp): HTMLElement =>
  element('p', { class: 'crumbs' }, [
    element('a', { href: OVERVIEW }, ['Overview']),
    app && ' › ',
    app && appLink(app),
  ]);

export function overview({
  apps,
  objects,
  images,
  repeated,
  notices,
  gaps,
  accepted,
  oldFaults,
}: PageData): Child[] {
  const group =
    (most: number) =>
    ({ lines, objects: places }: PageGroup, key: string): HTMLElement => {
      const links = (inner: string): HTMLElement =>
        inBatches(
          inner,
          places.flatMap((place) => objects[place] ?? []),
          20,
          (object) => linkTo(object),
        );
      return element('div', { class: 'entry' }, [
        linesView(`${key}.lines`, lines, 10),
        places.length <= most ? links(key) : fold(key, [`${places.length} objects`], links),
      ]);
    };
  const subjectView = (name: string): HTMLElement => {
    const app = apps.find((each) => each.name === name);
    return element('div', {}, app ? [appLink(app)] : marked(name));
  };
  const messageView =
    (level: string) =>
    ({ subjects, message }: PageMessage, key: string): HTMLElement =>
      element('div', { class: 'entry' }, [
        inBatches(key, subjects, 10, subjectView),
        element('p', { class: `remark ${level}` }, marked(message)),
      ]);
  const failedApp = (app: PageApp): HTMLElement =>
    element('div', { class: 'entry' }, [
      appLink(app),
      aside(app.source && ` in ${app.source}`),
      ...app.remarks.map(remarkView),
    ]);
  const current = objects.filter(({ isOldFault }) => !isOldFault);
  const warned = current.filter(
    ({ needsAttention, remarks }) => !needsAttention && remarks.some(({ level }) => level === 'warning'),
  );
  const grave = [
    ...apps.filter(({ hasFailed }) => hasFailed),
    ...current.filter(({ needsAttention }) => needsAttention),
  ];
  const others = current.filter(({ action, needsAttention }) => action !== 'unchanged' && !needsAttention);
  return [
    heading('Overview'),
    section(
      'Needs attention',
      grave,
      (item) => ('anchor' in item ? withRemarks(item) : failedApp(item)),
      200,
    ),
    section('Not planned', gaps, messageView('warning'), 10),
    section('Accepted', accepted, subjectView),
    section('Images', images, group(6)),
    section('Warnings', warned, withRemarks),
    section('The same change on many objects', repeated, group(0), 10),
    section('Changes', others, (object) => linkTo(object), 20),
    oldFaults.length > 0 &&
      element('section', {}, [
        element('h3', {}, ['Also fails at the base']),
        fold('old', [`Show ${oldFaults.length}`], (key) =>
          inBatches(key, oldFaults, 20, messageView('info')),
        ),
      ]),
    section('Notes', notices, (text) => element('p', {}, marked(text))),
    element('p', { class: 'aside keys' }, [
      'Keys: j and k move through the list, and within it the arrows do; / searches; Escape returns here.',
    ]),
  ];
}

export const appView = ({ name, outcome, source, remarks }: PageApp, { objects }: PageData): Child[] => [
  breadcrumbs(),
  heading(...marked(name)),
  element('p', {}, [aside([outcome, source].filter(Boolean).join(' · '))]),
  ...remarks.map(remarkView),
  section(
    'Objects',
    objects.filter(({ app, action }) => app === name && action !== 'unchanged'),
    withRemarks,
  ),
];

const schemaView = (changes: NonNullable<PageObject['schema']>): HTMLElement =>
  element(
    'div',
    { class: 'changes' },
    changes.map(({ heading: text, fields }, index) =>
      fields.length === 0
        ? element('div', { class: classOf(text) }, marked(text))
        : fold(
            `schema.${index}`,
            [element('span', { class: classOf(text) }, marked(text))],
            (key) => linesView(key, fields, 200, false),
            '',
            text.startsWith('-') || fields.some(hasMatch),
          ),
    ),
  );

export const objectView = (object: PageObject, { apps }: PageData): Child[] => [
  breadcrumbs(apps.find(({ name }) => name === object.app)),
  heading(element('span', { class: `verb ${object.action}` }, [`${object.verb} `]), ...marked(object.title)),
  element('p', {}, [aside([object.source, ...object.notes].filter(Boolean).join(' · '))]),
  ...object.remarks.map(remarkView),
  object.schema && schemaView(object.schema),
  object.changes.length > 0 && linesView('changes', object.changes, 40),
  object.manifest && linesView('manifest', splitLines(object.manifest), 400, false),
  object.action === 'error' &&
    !object.manifest &&
    !object.after &&
    element('p', {}, [
      aside('This report leaves the manifest out, as it does any that may hold a hidden value.'),
    ]),
  object.before !== object.after && sideBySide(object.before, object.after),
];

export const unknownView = (hash: string): Child[] => [
  breadcrumbs(),
  heading('Not in this report'),
  element('p', {}, [`This report has no app or object at ${hash}. The link may be for another plan.`]),
];
