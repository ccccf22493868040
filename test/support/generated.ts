// Writes the parts of the repository's files that follow from tables in the source.
import { flagName } from '../../src/cli/flag.ts';
import { CONFIG_KEYS, FLAGS, ROWS } from '../../src/cli/flags.ts';
import { COMMAND_FLAGS } from '../../src/cli/program.ts';
import { FINDING_SEVERITY } from '../../src/model/finding.ts';
import * as meanings from '../../src/report/code-meanings.ts';

const sentence = (help) => `${help[0].toUpperCase()}${help.slice(1)}.`;

/** Replaces what stands between a `generated: NAME` comment and the next `end` comment. */
function fill(text, name, lines) {
  const block = new RegExp(
    `(^ *(?:#|<!--) generated: ${name}\\b.*\\n)[^]*?(^ *(?:# end|<!-- end -->)$)`,
    'm',
  );
  if (!block.test(text)) throw new Error(`There is no generated block "${name}".`);
  return text.replace(block, (_, start, end) => `${start}${lines.join('\n')}\n${end}`);
}

function schemaOf({ form, row: { type, help } }) {
  const text = form?.includes('path') ? { $ref: '#/definitions/path' } : { type: 'string', minLength: 1 };
  const description = sentence(help);
  if (form === 'url-to-path') return { description, type: 'object', additionalProperties: text };
  if (form === 'name-to-renderer')
    return {
      description,
      type: 'object',
      propertyNames: { pattern: '^[^=\\s]+$' },
      additionalProperties: { enum: ['kustomize', 'helm'] },
    };
  if (form === 'version') return { description, type: ['string', 'number'] };
  if (Array.isArray(type)) return { description, enum: type };
  if (type === 'switch') return { description, type: 'boolean' };
  if (type === 'count') return { description, type: 'integer', minimum: 1, maximum: 256 };
  return type === 'list' ? { description, type: 'array', items: text } : { description, ...text };
}

function configSchema(text) {
  const schema = JSON.parse(text);
  const { defaults, apps } = schema.properties;
  const keysIn = (section) => [...CONFIG_KEYS].filter(([, key]) => key.in.includes(section));
  defaults.properties = Object.fromEntries(keysIn('defaults').map(([name, key]) => [name, schemaOf(key)]));
  apps.items.properties = Object.fromEntries([
    ['name', apps.items.properties.name],
    ...keysIn('apps').map(([name, key]) => [
      name,
      name in defaults.properties ? { $ref: `#/properties/defaults/properties/${name}` } : schemaOf(key),
    ]),
  ]);
  return JSON.stringify(schema);
}

function action(text) {
  const inputs = ROWS.filter(([, row]) => row.action).map(([key, { type, help, action }]) => ({
    name: flagName(key).slice(2),
    description: sentence(help) + (type === 'list' ? ' One a line.' : ''),
    ...action,
  }));
  const declarations = inputs.flatMap((input) => [
    `  ${input.name}:`,
    `    description: ${JSON.stringify(input.description)}`,
    ...(input.default ? [`    default: '${input.default}'`] : []),
  ]);
  const variables = inputs.map(
    ({ name }) => `        INPUT_${name.toUpperCase().replaceAll('-', '_')}: \${{ inputs.${name} }}`,
  );
  return fill(fill(text, 'inputs', declarations), 'variables', variables);
}

const cell = (text) => text.replace(/[|*]/g, '\\$&').replace(/(?<![\w`])--[a-z][a-z=-]*/g, '`$&`');
const table = (head, rows) => [
  '',
  ...[head, head.map(() => '-'), ...rows].map((row) => `| ${row.join(' | ')} |`),
  '',
];

function flagRows(key, { type, short, value, help, helpWhenOff }) {
  const spelling = `${short ? `-${short}, ` : ''}${flagName(key)}${value ? ` ${value.toUpperCase()}` : ''}`;
  const more = Array.isArray(type) ? ` One of ${type.join(', ')}.` : type === 'list' ? ' Repeatable.' : '';
  return [
    help && [spelling, sentence(help) + more],
    helpWhenOff && [`--no-${flagName(key).slice(2)}`, sentence(helpWhenOff)],
  ].filter(Boolean);
}

/** One table for each set of commands that share flags. */
function flagTables(text) {
  const rowsByCommands = new Map();
  for (const [name, { flags }] of Object.entries(FLAGS)) {
    const commands = Object.keys(COMMAND_FLAGS).filter((command) => COMMAND_FLAGS[command].includes(name));
    const title = commands.map((command) => `\`${command}\``).join(', ');
    const rows = Object.entries(flags).flatMap(([key, row]) => flagRows(key, row));
    rowsByCommands.set(title, [...(rowsByCommands.get(title) ?? []), ...rows]);
  }
  const lines = [...rowsByCommands].flatMap(([title, rows]) => [
    `\nOf ${title}:`,
    ...table(
      ['Flag', 'Meaning'],
      rows.map(([flag, meaning]) => [`\`${flag.replaceAll('|', '\\|')}\``, cell(meaning)]),
    ),
  ]);
  return fill(text, 'flags', lines);
}

const ON_BRANCH = {
  branch: 'Always',
  input: 'New or moved app',
  base: 'New app',
  'base-only': 'Never',
  either: 'To turn it on',
};

function keyTable(text) {
  const rows = [...CONFIG_KEYS].map(([name, key]) => [
    `\`${name}\``,
    `\`${flagName(key.flag)}\``,
    key.in.map((section) => `\`${section}\``).join(', '),
    ON_BRANCH[key.onBranch],
  ]);
  return fill(text, 'keys', table(['Key', 'Flag', 'In', 'A branch may set it'], rows));
}

function codeTable(text) {
  const rowsOf = (meanings, kindOf) =>
    Object.entries(meanings).map(([code, meaning]) => [`\`${code}\``, kindOf(code), meaning]);
  const rows = [
    ...rowsOf(meanings.ERROR_MEANINGS, () => 'Error'),
    ...rowsOf(meanings.SKIP_MEANINGS, () => 'Skip'),
    ...rowsOf(meanings.FINDING_MEANINGS, (code) => sentence(FINDING_SEVERITY[code]).slice(0, -1)),
    ...rowsOf(meanings.INCOMPLETE_MEANINGS, () => 'Incomplete'),
    ...rowsOf(meanings.NOTICE_MEANINGS, () => 'Notice'),
  ];
  return fill(text, 'codes', table(['Code', 'Is', 'Meaning'], rows));
}

/** For each file, how to bring its text up to date. */
export const GENERATORS = {
  'schemas/config.schema.json': configSchema,
  'action.yml': action,
  'docs/commands.md': flagTables,
  'docs/config.md': keyTable,
  'docs/codes.md': codeTable,
};
