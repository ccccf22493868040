// The HTML report's script. Every view has an address, and links, history, scrolling and focus are the browser's own.
import type { PageData } from '../formats/page-data.ts';
import { addressOf, isObject, type Item, OVERVIEW, viewAt } from './addresses.ts';
import { button, type Child, element } from './dom.ts';
import { objectsFound, passingChips, rowsOf } from './filter.ts';
import { createList } from './list.ts';
import { createToolbar } from './toolbar.ts';
import { appView, objectView, overview, unknownView } from './views.ts';
import { isVisitCurrent, loadVisit, saveVisit, visit } from './visit.ts';

const data = JSON.parse(document.getElementById('plan')?.textContent ?? '') as PageData;
/** style.css has the same width. */
const narrow = matchMedia('(max-width: 760px)');
let view: ReturnType<typeof viewAt>;

const pane = element('main');
const list = createList((name) => collapse(name, !visit.collapsedApps.includes(name)));
const toolbar = createToolbar(data, (filter) => {
  const isNewSearch = filter.search !== visit.filter.search;
  saveVisit({ filter });
  list.element.scrollTop = 0;
  drawList();
  if (isNewSearch) drawPane();
});
const drawer = element('details', {}, [
  element('summary', {}, ['Search and list objects']),
  element('div', { class: 'sidebar' }, [toolbar.element, list.element]),
]);

const openItem = (): Item | undefined => (view === 'overview' ? undefined : view);
const linksOfPane = (): HTMLElement[] => [...pane.querySelectorAll('a')];

function drawList(): void {
  const found = objectsFound(data, visit.filter);
  const listed = passingChips(found, visit.filter, data.showUnchanged);
  toolbar.show(found, listed.length);
  list.show(rowsOf(data, listed, visit.filter, visit.collapsedApps));
}

function contentOfView(): Child[] {
  if (view === undefined) return unknownView(location.hash);
  if (view === 'overview') return overview(data);
  return isObject(view) ? objectView(view, data) : appView(view, data);
}

const drawPane = (): void => pane.replaceChildren(element('div', {}, contentOfView()));

function followAddress(): void {
  if (isVisitCurrent()) return;
  const listedFor = [visit.filter, visit.collapsedApps].map((each) => JSON.stringify(each)).join();
  const isFirst = pane.childElementCount === 0;
  const losesFocus = pane.contains(document.activeElement) || (narrow.matches && !isFirst);
  const isReturn = loadVisit();
  view = viewAt(data, location.hash);
  const item = openItem();
  document.title = `${item ? (isObject(item) ? item.title : item.name) : data.verdict} · kubeplan`;
  drawer.open = !narrow.matches;
  if (isFirst || listedFor !== [visit.filter, visit.collapsedApps].map((each) => JSON.stringify(each)).join())
    drawList();
  if (isReturn) list.element.scrollTop = visit.listScroll;
  list.select(item, !isReturn);
  drawPane();
  scrollTo(0, visit.scroll);
  if (losesFocus)
    (linksOfPane()[visit.leftBy ?? -1] ?? pane.querySelector('h2'))?.focus({ preventScroll: true });
}

const savePlace = (): void => saveVisit({ scroll: scrollY, listScroll: list.element.scrollTop });

/** Stepping through the list by key makes one entry in the history, so that Back returns to the overview. */
function go(item: Item | undefined): void {
  const address = item ? addressOf(item) : OVERVIEW;
  if (item === openItem() && view !== undefined) return;
  savePlace();
  if (item && openItem()) history.replaceState(null, '', address);
  else history.pushState(null, '', address);
  followAddress();
}

function collapse(name: string, collapses: boolean): void {
  saveVisit({
    collapsedApps: [...visit.collapsedApps.filter((each) => each !== name), ...(collapses ? [name] : [])],
  });
  drawList();
}

function collapseOpenApp(collapses: boolean): void {
  const item = openItem();
  const app = item && data.apps.find(({ name }) => name === (isObject(item) ? item.app : item.name));
  if (!app) return;
  if (collapses) go(app);
  collapse(app.name, collapses);
  list.move(0);
}

function step(rows: number): void {
  const item = list.move(rows);
  if (item) go(item);
}

const KEYS: Readonly<Record<string, () => void>> = {
  j: () => step(1),
  k: () => step(-1),
  '/': () => {
    drawer.open = true;
    toolbar.search.focus();
  },
  Escape: () => go(undefined),
};

/** Anywhere else, these keys scroll the page. */
const LIST_KEYS: Readonly<Record<string, () => void>> = {
  ...KEYS,
  ArrowDown: () => step(1),
  ArrowUp: () => step(-1),
  Home: () => step(-Infinity),
  End: () => step(Infinity),
  ArrowLeft: () => collapseOpenApp(true),
  ArrowRight: () => collapseOpenApp(false),
};

const SEARCH_KEYS: Readonly<Record<string, () => void>> = {
  Enter: () => step(-Infinity),
  ArrowDown: () => step(-Infinity),
};

function switchTheme(): void {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === 'dark'
    : matchMedia('(prefers-color-scheme: dark)').matches;
  dataset.theme = isDark ? 'light' : 'dark';
}

document.addEventListener('keydown', (event) => {
  const keys =
    event.target === toolbar.search
      ? SEARCH_KEYS
      : list.element.contains(event.target as Node)
        ? LIST_KEYS
        : KEYS;
  const act = event.ctrlKey || event.metaKey || event.altKey ? undefined : keys[event.key];
  if (!act) return;
  event.preventDefault();
  act();
});
document.addEventListener('click', ({ target }) => {
  const link = (target as Element).closest('a');
  if (!link) return;
  visit.leftBy = linksOfPane().indexOf(link);
  savePlace();
});
document.addEventListener('scrollend', savePlace, true);
addEventListener('beforeunload', savePlace);
addEventListener('hashchange', followAddress);
narrow.addEventListener('change', () => (drawer.open = !narrow.matches));
history.scrollRestoration = 'manual';

document.body.append(
  element('header', { class: data.level }, [
    element('div', {}, [
      element('h1', {}, [element('a', { href: OVERVIEW }, [data.verdict])]),
      element('p', { class: 'aside' }, [`${data.summary} ${data.where}.`]),
    ]),
    button('Light or dark', switchTheme),
  ]),
  element('nav', { 'aria-label': 'Apps and objects' }, [drawer]),
  pane,
);
followAddress();
