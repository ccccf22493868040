// The list of apps and objects. Only the rows in view are in the document, so its length costs nothing.
import type { PageApp, PageObject } from '../formats/page-data.ts';
import { element } from './dom.ts';
import type { Row } from './filter.ts';

/** In pixels; style.css has the same. */
const ROW_HEIGHT = 28;

export type Item = PageApp | PageObject;

export interface Tree {
  readonly element: HTMLElement;
  show(rows: readonly Row[], collapsed: ReadonlySet<string>): void;
  /** Marks the item, and scrolls to it. */
  select(item: Item | undefined): void;
}

export const itemOf = (row: Row): Item => row.app ?? row.object;

function contentOf({ app, object }: Row, collapsed: ReadonlySet<string>): HTMLElement[] {
  const [sign, name, notes] = app
    ? [collapsed.has(app.name) ? '▸' : '▾', app.name, app.outcome]
    : [object.sign, object.title, object.notes.join(', ')];
  const level = ['danger', 'warning'].find((each) =>
    (app ?? object).remarks.some((remark) => remark.level === each),
  );
  return [
    element('span', { class: `sign ${object?.action ?? ''}`, 'aria-label': object?.verb ?? 'app' }, [sign]),
    element('span', { class: 'name', title: name }, [name]),
    element('span', { class: `notes ${level ?? ''}`, title: notes }, [notes]),
  ];
}

export function createTree(onPick: (row: Row) => void): Tree {
  const canvas = element('div', { class: 'rows', role: 'none' });
  const tree = element(
    'div',
    { class: 'tree', role: 'tree', tabindex: '0', 'aria-label': 'Apps and objects' },
    [canvas],
  );
  let rows: readonly Row[] = [];
  let collapsed: ReadonlySet<string> = new Set();
  let selected: Item | undefined;

  function drawRow(row: Row, index: number): HTMLElement {
    const made = element(
      'div',
      {
        id: `row-${index}`,
        role: 'treeitem',
        class: row.app ? 'row app' : 'row',
        'aria-level': row.object?.app ? '2' : '1',
        'aria-selected': String(itemOf(row) === selected),
        ...(row.app && { 'aria-expanded': String(!collapsed.has(row.app.name)) }),
      },
      contentOf(row, collapsed),
    );
    made.style.top = `${index * ROW_HEIGHT}px`;
    made.addEventListener('click', () => onPick(row));
    return made;
  }

  function draw(): void {
    canvas.style.height = `${rows.length * ROW_HEIGHT}px`;
    const first = Math.max(0, Math.floor(tree.scrollTop / ROW_HEIGHT) - 10);
    const visible = rows.slice(first, first + Math.ceil(window.innerHeight / ROW_HEIGHT) + 20);
    canvas.replaceChildren(...visible.map((row, offset) => drawRow(row, first + offset)));
    if (rows.length === 0) canvas.append(element('p', { class: 'empty' }, ['No object passes the filters.']));
    tree.setAttribute('aria-activedescendant', canvas.querySelector('[aria-selected=true]')?.id ?? '');
  }

  tree.addEventListener('scroll', draw);
  window.addEventListener('resize', draw);
  return {
    element: tree,
    show(newRows, newCollapsed) {
      [rows, collapsed] = [newRows, newCollapsed];
      // The old rows would hold the scroll position past the end of a shorter list.
      canvas.replaceChildren();
      draw();
    },
    select(item) {
      selected = item;
      const top = rows.findIndex((row) => itemOf(row) === item) * ROW_HEIGHT;
      if (top >= 0)
        tree.scrollTop = Math.min(top, Math.max(tree.scrollTop, top + ROW_HEIGHT - tree.clientHeight));
      draw();
    },
  };
}
