// The HTML report's script. It joins the toolbar, the tree and the pane, and keeps the address and the keys working.
import type { PageData } from '../formats/page-data.ts';
import { element } from './dom.ts';
import { objectsPassing, type Row, rowsOf } from './filter.ts';
import { createToolbar } from './toolbar.ts';
import { createTree, type Item, itemOf } from './tree.ts';
import { addressOf, appView, objectView, overview } from './views.ts';

const data = JSON.parse(document.getElementById('plan')?.textContent ?? '') as PageData;
const collapsed = new Set<string>();
let rows: Row[] = [];
let selected: Item | undefined;

const pane = element('main', { tabindex: '0' });
const toolbar = createToolbar(data, list);
const tree = createTree((row) => {
  if (row.app && row.app === selected) fold(!collapsed.has(row.app.name));
  pick(itemOf(row));
});

function list(): void {
  rows = rowsOf(data, objectsPassing(data.objects, toolbar.filter()), collapsed);
  tree.show(rows, collapsed);
}

function show(item: Item | undefined): void {
  selected = item;
  tree.select(item);
  pane.replaceChildren(
    element('div', {}, !item ? overview(data) : 'anchor' in item ? objectView(item) : appView(item, data)),
  );
  pane.scrollTop = 0;
}

/** Moving through the tree changes the address, but adds nothing to the browser's history. */
function pick(item: Item | undefined): void {
  show(item);
  history.replaceState(null, '', item && 'anchor' in item ? addressOf(item) : '#');
}

function followAddress(): void {
  const object = data.objects.find(
    (each) => addressOf(each) === location.hash || `#${each.anchor}` === location.hash,
  );
  if (object && collapsed.delete(object.app)) list();
  show(object);
}

function move(steps: number): void {
  const from = rows.findIndex((row) => itemOf(row) === selected);
  const row = rows[Math.max(0, Math.min(rows.length - 1, from + steps))];
  if (row) pick(itemOf(row));
}

/** Collapses or expands the selected app, or the selected object's. */
function fold(collapses: boolean): void {
  const name = selected && ('anchor' in selected ? selected.app : selected.name);
  const app = data.apps.find((each) => each.name === name);
  if (!app) return;
  if (collapses) collapsed.add(app.name);
  else collapsed.delete(app.name);
  list();
  if (collapses) pick(app);
}

const KEYS: Readonly<Record<string, () => void>> = {
  j: () => move(1),
  k: () => move(-1),
  '/': () => toolbar.search.focus(),
  Escape: () => pick(undefined),
};

/** In the pane, these keys scroll it. */
const TREE_KEYS: Readonly<Record<string, () => void>> = {
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  PageDown: () => move(20),
  PageUp: () => move(-20),
  Home: () => move(-Infinity),
  End: () => move(Infinity),
  ArrowLeft: () => fold(true),
  ArrowRight: () => fold(false),
};

function enterTree(): void {
  tree.element.focus();
  move(-Infinity);
}

const SEARCH_KEYS: Readonly<Record<string, () => void>> = { Enter: enterTree, ArrowDown: enterTree };

document.addEventListener('keydown', (event) => {
  const keys =
    event.target === toolbar.search
      ? SEARCH_KEYS
      : pane.contains(event.target as Node)
        ? KEYS
        : { ...KEYS, ...TREE_KEYS };
  const act = event.ctrlKey || event.metaKey || event.altKey ? undefined : keys[event.key];
  if (!act) return;
  event.preventDefault();
  act();
});
window.addEventListener('hashchange', followAddress);

document.title = `kubeplan: ${data.summary}`;
document.body.append(toolbar.element, tree.element, pane);
list();
followAddress();
