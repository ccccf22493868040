// The summary, the filters and the choice of theme.
import type { PageData } from '../formats/page-data.ts';
import { button, element } from './dom.ts';
import type { Filter } from './filter.ts';

const ACTIONS = ['error', 'delete', 'create', 'update', 'skip', 'unchanged'];
const SEVERITIES = ['danger', 'warning', 'info'];

export interface Toolbar {
  readonly element: HTMLElement;
  readonly search: HTMLInputElement;
  filter(): Filter;
}

function switchTheme(): void {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === 'dark'
    : matchMedia('(prefers-color-scheme: dark)').matches;
  dataset.theme = isDark ? 'light' : 'dark';
}

export function createToolbar(
  { summary, where, objects, showUnchanged }: PageData,
  onChange: () => void,
): Toolbar {
  const actions = new Set(ACTIONS.filter((action) => showUnchanged || action !== 'unchanged'));
  const severities = new Set<string>();
  const toggle = (name: string, chosen: Set<string>, amount: number): HTMLElement | false => {
    const made = button(
      `${name} ${amount.toLocaleString('en')}`,
      () => {
        if (!chosen.delete(name)) chosen.add(name);
        made.setAttribute('aria-pressed', String(chosen.has(name)));
        onChange();
      },
      { class: `toggle ${name}`, 'aria-pressed': String(chosen.has(name)) },
    );
    return amount > 0 && made;
  };
  const search = element('input', {
    type: 'search',
    placeholder: 'Search names, findings and YAML',
    'aria-label': 'Search',
  });
  search.addEventListener('input', onChange);
  return {
    search,
    filter: () => ({ actions, severities, search: search.value }),
    element: element('header', {}, [
      element('div', { class: 'bar' }, [
        element('h1', {}, [element('a', { href: '#' }, [summary])]),
        element('span', { class: 'aside' }, [where]),
        button('Light or dark', switchTheme, { class: 'theme' }),
      ]),
      element('div', { class: 'bar' }, [
        search,
        element(
          'span',
          { role: 'group', 'aria-label': 'Actions' },
          ACTIONS.map((name) =>
            toggle(name, actions, objects.filter(({ action }) => action === name).length),
          ),
        ),
        element(
          'span',
          { role: 'group', 'aria-label': 'Only with this severity' },
          SEVERITIES.map((name) =>
            toggle(
              name,
              severities,
              objects.filter(({ remarks }) => remarks.some(({ level }) => level === name)).length,
            ),
          ),
        ),
      ]),
    ]),
  };
}
