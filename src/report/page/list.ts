// The list of apps and objects. Only the rows in view are in the document, so its length costs nothing.
import { addressOf, isObject, type Item } from './addresses.ts';
import { button, element } from './dom.ts';
import { hasMatch, marked } from './marks.ts';
import { visit } from './visit.ts';

/** In pixels; style.css has the same. */
const ROW_HEIGHT = 44;
/** Names of one family differ at their ends, so a long one is cut in its middle. */
const KEPT_END = 24;

export interface List {
  readonly element: HTMLElement;
  show(rows: readonly Item[]): void;
  /** Marks the item as the one that is open. */
  select(item: Item | undefined, scrollsToIt: boolean): void;
  /** Moves the focus this many rows on from the open item, and gives that row's. */
  move(steps: number): Item | undefined;
}

function nameView(name: string): HTMLElement {
  const cut = [name.length - KEPT_END, name.length].find(
    (at) => at > KEPT_END / 2 && (!hasMatch(name) || hasMatch(name.slice(0, at)) || hasMatch(name.slice(at))),
  );
  return element('span', { class: 'name' }, [
    element('span', {}, marked(name.slice(0, cut))),
    element('span', {}, marked(name.slice(cut ?? name.length))),
  ]);
}

function rowView(item: Item, onFold: (name: string) => void): HTMLElement {
  const level =
    ['danger', 'warning'].find((each) => item.remarks.some((remark) => remark.level === each)) ?? '';
  const [title, place, notes] = isObject(item)
    ? [item.title, item.place, item.notes.join(', ')]
    : [item.name, '', item.outcome];
  const link = element('a', { href: addressOf(item), title }, [
    element('span', { class: 'spoken' }, [isObject(item) ? `${item.verb} ` : 'app ']),
    nameView(item.name),
    element('span', { class: 'notes' }, [
      ...marked(place),
      place && notes && ' · ',
      element('span', { class: level }, marked(notes)),
    ]),
  ]);
  if (isObject(item))
    return element('li', { class: item.app ? 'row nested' : 'row' }, [
      element('span', { class: `sign ${item.action}`, 'aria-hidden': 'true' }, [item.sign]),
      link,
    ]);
  const isOpen = !visit.collapsedApps.includes(item.name);
  const toggle = button(isOpen ? '▾' : '▸', () => onFold(item.name), {
    class: 'sign',
    tabindex: '-1',
    'aria-label': `Objects of ${item.name}`,
    'aria-expanded': String(isOpen),
  });
  return element('li', { class: 'row app' }, [toggle, link]);
}

export function createList(onFold: (name: string) => void): List {
  const canvas = element('ul');
  const empty = element('p', { class: 'empty aside' }, ['Nothing to list.']);
  const scroller = element('div', { class: 'list' }, [canvas, empty]);
  const drawn = new Map<number, HTMLElement>();
  let rows: readonly Item[] = [];
  let selected: Item | undefined;
  /** The place of the open item, or -1. */
  let current = -1;

  const focused = (): number => [...drawn].find(([, row]) => row.contains(document.activeElement))?.[0] ?? -1;
  const focus = (index: number): void => drawn.get(index)?.querySelector('a')?.focus({ preventScroll: true });

  /** A row that stays is not drawn again or moved, since either would take the focus from it. */
  function draw(): void {
    const first = Math.max(0, Math.floor(scroller.scrollTop / ROW_HEIGHT) - 10);
    const tabStop = Math.max(0, current);
    const inView = Array.from(
      { length: Math.ceil(innerHeight / ROW_HEIGHT) + 20 },
      (_, offset) => first + offset,
    );
    const wanted = new Set([...inView, tabStop, focused()].sort((a, b) => a - b));
    for (const [index, row] of drawn) if (!wanted.has(index) && drawn.delete(index)) row.remove();
    let previous: HTMLElement | undefined;
    for (const index of wanted) {
      const item = rows[index];
      if (!item) continue;
      const row = drawn.get(index) ?? rowView(item, onFold);
      if (!drawn.has(index)) {
        drawn.set(index, row);
        row.style.top = `${index * ROW_HEIGHT}px`;
        canvas.insertBefore(row, previous ? previous.nextSibling : canvas.firstChild);
      }
      const link = row.querySelector('a');
      link?.setAttribute('aria-current', index === current ? 'page' : 'false');
      // Tab leaves the list at once; the arrows move within it.
      link?.setAttribute('tabindex', index === tabStop ? '0' : '-1');
      previous = row;
    }
  }

  function reveal(): void {
    const top = current * ROW_HEIGHT;
    if (current >= 0)
      scroller.scrollTop = Math.min(
        top,
        Math.max(scroller.scrollTop, top + ROW_HEIGHT - scroller.clientHeight),
      );
  }

  scroller.addEventListener('scroll', draw);
  addEventListener('resize', draw);
  return {
    element: scroller,
    show(newRows) {
      const hadFocus = rows[focused()];
      rows = newRows;
      current = selected ? rows.indexOf(selected) : -1;
      drawn.clear();
      canvas.replaceChildren();
      canvas.style.height = `${rows.length * ROW_HEIGHT}px`;
      empty.hidden = rows.length > 0;
      draw();
      if (hadFocus) focus(rows.indexOf(hadFocus));
    },
    select(item, scrollsToIt) {
      selected = item;
      current =
        [focused(), current].find((index) => rows[index] === item) ?? (item ? rows.indexOf(item) : -1);
      if (scrollsToIt) reveal();
      draw();
    },
    move(steps) {
      current = Math.max(0, Math.min(rows.length - 1, (current >= 0 ? current : focused()) + steps));
      reveal();
      draw();
      focus(current);
      return rows[current];
    },
  };
}
