// `kubeplan apps`, as a tree.
import { groupBy, indexBy } from '../../model/collections.ts';
import { printable, withoutLogCommands } from './text.ts';

export interface ListedApp {
  readonly name: string;
  readonly parent: string | null;
  readonly deployer: string;
  /** Its directory, from the top of this repository. */
  readonly path: string | null;
  readonly cluster: string | null;
  /** Why the apps that it may declare are not known. */
  readonly message?: string;
}

/** `apps` has each app before those that it declares. A cluster is named where it differs from the parent's. */
export function formatAppTree(apps: readonly ListedApp[]): string {
  const byName = indexBy(apps, ({ name }) => name);
  const children = groupBy(apps, ({ parent }) => (parent !== null && byName.has(parent) ? parent : ''));
  const rowsUnder = (parent: ListedApp | undefined, indent: string): string[][] =>
    (children.get(parent?.name ?? '') ?? []).flatMap((app, index, { length }) => {
      const [twig, trunk] = !parent ? ['', ''] : index === length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
      const cluster = app.cluster !== null && app.cluster !== parent?.cluster ? `cluster ${app.cluster}` : '';
      const fault = app.message ? `not rendered: ${app.message.split('\n')[0]}` : '';
      const row = [
        indent + twig + app.name,
        app.deployer,
        [app.path, cluster, fault].filter(Boolean).join('  '),
      ];
      return [row.map(printable), ...rowsUnder(app, indent + trunk)];
    });
  const rows = rowsUnder(undefined, '');
  const widths = [0, 1].map((column) =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  const lines = rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
  return `${withoutLogCommands(lines.join('\n'))}\n`;
}
