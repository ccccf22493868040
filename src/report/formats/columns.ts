import Table from 'cli-table3';

/** cli-table3 takes seconds past a few hundred rows. */
const MOST_LIBRARY_ROWS = 200;
const BORDERS = [
  'top',
  'top-mid',
  'top-left',
  'top-right',
  'bottom',
  'bottom-mid',
  'bottom-left',
  'bottom-right',
  'left',
  'left-mid',
  'mid',
  'mid-mid',
  'right',
  'right-mid',
  'middle',
];

/** Each cell is a list of lines. */
export type Row = readonly (readonly string[])[];

function byLibrary(rows: readonly Row[]): string[] {
  const table = new Table({
    chars: Object.fromEntries(BORDERS.map((name) => [name, ''])),
    style: { 'padding-left': 0, 'padding-right': 2, head: [], border: [], compact: true },
  });
  table.push(...rows.map((row) => row.map((cell) => cell.join('\n'))));
  return table.toString().split('\n');
}

function byPadding(rows: readonly Row[]): string[] {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((most, row) => Math.max(most, ...(row[column] ?? []).map(({ length }) => length)), 0),
  );
  return rows.flatMap((row) =>
    Array.from({ length: heightOf(row) }, (_, line) =>
      row.map((cell, column) => (cell[line] ?? '').padEnd((widths[column] ?? 0) + 2)).join(''),
    ),
  );
}

const heightOf = (row: Row): number => Math.max(1, ...row.map(({ length }) => length));

/** Only the library knows how wide other characters are on a terminal, and its first table takes 3 ms. */
const isAscii = (row: Row): boolean => /^[ -~]*$/.test(row.flat().join(''));

/** Lays uncoloured cells out in columns, and gives back the lines of each row. */
export function layOut(rows: readonly Row[]): string[][] {
  const isByLibrary = rows.length <= MOST_LIBRARY_ROWS && !rows.every(isAscii);
  const lines = (isByLibrary ? byLibrary : byPadding)(rows).map((line) => line.trimEnd());
  let next = 0;
  return rows.map((row) => lines.slice(next, (next += heightOf(row))));
}
