// The search, the chips, and the count of what they find.
import { count } from '../../model/words.ts';
import type { PageData, PageObject } from '../formats/page-data.ts';
import { button, element } from './dom.ts';
import { appsFound, type Filter, isFiltering, NO_FILTER, passingChips } from './filter.ts';
import { visit } from './visit.ts';

const CHIPS = {
  actions: ['error', 'delete', 'create', 'update', 'skip', 'unchanged'],
  severities: ['danger', 'warning', 'info'],
};

export interface Toolbar {
  readonly element: HTMLElement;
  readonly search: HTMLInputElement;
  /** `found` are the objects that the search finds, and `listed` of them pass the chips too. */
  show(found: readonly PageObject[], listed: number): void;
}

export function createToolbar(data: PageData, onChange: (filter: Filter) => void): Toolbar {
  const search = element('input', {
    type: 'search',
    placeholder: 'Search names, findings and YAML',
    'aria-label': 'Search',
  });
  search.addEventListener('input', () => onChange({ ...visit.filter, search: search.value }));
  const status = element('span', { role: 'status', class: 'aside' });
  const reset = button('Reset', () => onChange(NO_FILTER));

  const chipsOf = (group: keyof typeof CHIPS): { group: typeof group; name: string; chip: HTMLElement }[] =>
    CHIPS[group]
      .filter((name) => passingChips(data.objects, { ...NO_FILTER, [group]: [name] }, true).length > 0)
      .map((name) => {
        const toggle = (): void => {
          const chosen = visit.filter[group];
          onChange({
            ...visit.filter,
            [group]: chosen.includes(name) ? chosen.filter((each) => each !== name) : [...chosen, name],
          });
        };
        return { group, name, chip: button('', toggle, { class: `chip ${name}` }) };
      });
  const [actions, severities] = [chipsOf('actions'), chipsOf('severities')];
  const row = (label: string, chips: typeof actions): HTMLElement | false =>
    chips.length > 0 &&
    element(
      'div',
      { role: 'group', 'aria-label': label, class: 'bar' },
      chips.map(({ chip }) => chip),
    );

  return {
    search,
    element: element('div', { class: 'toolbar' }, [
      search,
      row('Only these actions', actions),
      row('Only with these findings', severities),
      element('div', { class: 'bar apart' }, [status, reset]),
    ]),
    show(found, listed) {
      const { filter } = visit;
      if (search.value !== filter.search) search.value = filter.search;
      for (const { group, name, chip } of [...actions, ...severities]) {
        const amount = passingChips(found, { ...filter, [group]: [name] }, true).length;
        chip.textContent = `${name} ${amount.toLocaleString('en')}`;
        chip.setAttribute('aria-pressed', String(filter[group].includes(name)));
      }
      const apps = appsFound(data, filter).length;
      status.textContent = `${listed.toLocaleString('en')} of ${count(data.objects.length, 'object')}${apps > 0 ? `, and ${count(apps, 'app')}` : ''}`;
      reset.setAttribute('aria-disabled', String(!isFiltering(filter)));
    },
  };
}
