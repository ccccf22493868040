// The right-hand pane: the overview, an app or an object.
import type { PageApp, PageData, PageGroup, PageObject, PageRemark } from '../formats/page-data.ts';
import { type Child, element, inBatches } from './dom.ts';
import { sideBySide } from './side-by-side.ts';

const LINE_CLASSES: Readonly<Record<string, string>> = {
  '+': 'create',
  '-': 'delete',
  '~': 'update',
  '…': 'unchanged',
};

export const addressOf = ({ anchor }: PageObject): string =>
  `#${anchor.split('/').map(encodeURIComponent).join('/')}`;

const remarkView = ({ level, label, text }: PageRemark): HTMLElement =>
  element('p', { class: `remark ${level}` }, [element('b', {}, [label]), ' ', text]);

const linesView = (lines: readonly string[], batch: number): HTMLElement =>
  inBatches(
    lines,
    batch,
    (line) => element('div', { class: LINE_CLASSES[line[0] ?? ''] ?? '' }, [line]),
    'changes',
  );

const linkTo = (object: PageObject): HTMLElement =>
  element('div', {}, [
    element('span', { class: `verb ${object.action}` }, [object.verb]),
    element('a', { href: addressOf(object) }, [object.title]),
    object.app && element('span', { class: 'aside' }, [` of ${object.app}`]),
  ]);

const withRemarks = (object: PageObject): HTMLElement =>
  element('div', { class: 'entry' }, [
    linkTo(object),
    ...object.remarks.filter(({ level }) => level !== 'info').map(remarkView),
  ]);

const section = <T>(heading: string, items: readonly T[], draw: (item: T) => Node, batch = 50): Child =>
  items.length > 0 && element('section', {}, [element('h3', {}, [heading]), inBatches(items, batch, draw)]);

export function overview({ apps, objects, images, repeated, notices }: PageData): Child[] {
  const group =
    (most: number) =>
    ({ lines, objects: places }: PageGroup): HTMLElement => {
      const links = inBatches(
        places.flatMap((place) => objects[place] ?? []),
        20,
        linkTo,
      );
      return element('div', { class: 'entry' }, [
        linesView(lines, 10),
        places.length <= most
          ? links
          : element('details', {}, [element('summary', {}, [`${places.length} objects`]), links]),
      ]);
    };
  const unplanned = apps.filter(({ remarks }) => remarks.length > 0);
  const warned = objects.filter(
    ({ needsAttention, remarks }) => !needsAttention && remarks.some(({ level }) => level === 'warning'),
  );
  return [
    element('h2', {}, ['Overview']),
    section(
      'Needs attention',
      objects.filter(({ needsAttention }) => needsAttention),
      withRemarks,
      200,
    ),
    section(
      'Apps with no plan',
      unplanned,
      ({ name, remarks }) => element('div', { class: 'entry' }, [name, ...remarks.map(remarkView)]),
      10,
    ),
    section('Images', images, group(6)),
    section('Warnings', warned, withRemarks),
    section('The same change on many objects', repeated, group(0), 10),
    section('Notes', notices, (text) => element('p', {}, [text])),
    element('p', { class: 'aside' }, [
      'Keys: j and k or the arrows move, left and right fold an app, / searches, Escape returns here.',
    ]),
  ];
}

export const appView = ({ name, outcome, remarks }: PageApp, { objects }: PageData): Child[] => [
  element('h2', {}, [name]),
  element('p', { class: 'aside' }, [outcome]),
  ...remarks.map(remarkView),
  section(
    'Objects',
    objects.filter(({ app, action }) => app === name && action !== 'unchanged'),
    withRemarks,
  ),
];

export const objectView = (object: PageObject): Child[] => [
  element('h2', {}, [
    element('span', { class: `verb ${object.action}` }, [object.verb]),
    element('a', { href: addressOf(object), title: 'A link to this object' }, [object.title]),
  ]),
  element('p', { class: 'aside' }, [
    [object.app, object.source, ...object.notes].filter(Boolean).join(' · '),
  ]),
  ...object.remarks.map(remarkView),
  object.changes.length > 0 && linesView(object.changes, 40),
  object.before !== object.after && sideBySide(object.before, object.after),
];
