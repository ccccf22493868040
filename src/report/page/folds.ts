// Parts of a view that open on request. Their buttons stay in place, so that the focus does too.
import { button, type Child, element } from './dom.ts';
import { saveVisit, visit } from './visit.ts';

const remember = (key: string, amount: number): void =>
  saveVisit({ opened: { ...visit.opened, [key]: amount } });

/** Draws `batch` items at a time, so that a long list opens at once. `key` must be the only one of its view. */
export function inBatches<T>(
  key: string,
  items: readonly T[],
  batch: number,
  draw: (item: T, key: string) => Node,
  className = '',
): HTMLElement {
  const list = element('div', { class: className });
  let drawn = 0;
  const more = button('', () => remember(key, drawUpTo(drawn + batch)), { class: 'more' });
  function drawUpTo(end: number): number {
    for (const item of items.slice(drawn, end)) list.append(draw(item, `${key}.${drawn++}`));
    const left = items.length - drawn;
    more.textContent =
      left > 0 ? `Show more (${left.toLocaleString('en')} left)` : `All ${drawn.toLocaleString('en')} shown`;
    more.setAttribute('aria-disabled', String(left === 0));
    return drawn;
  }
  drawUpTo(visit.opened[key] ?? batch);
  return element('div', {}, [list, items.length > batch && more]);
}

/** Its content is drawn when it is first opened. */
export function fold(
  key: string,
  label: readonly Child[],
  draw: (key: string) => Node,
  className = '',
  startsOpen = false,
): HTMLElement {
  const summary = element('summary', {}, label);
  const details = element('details', { class: className }, [summary]);
  const fill = (): void => {
    if (details.childElementCount === 1) details.append(draw(`${key}.in`));
  };
  details.open = Boolean(visit.opened[key] ?? startsOpen);
  if (details.open) fill();
  summary.addEventListener('click', () => {
    fill();
    remember(key, Number(!details.open));
  });
  return details;
}
