import { readFile } from 'node:fs/promises';

import { decodeText } from '../../model/encoding.ts';
import { fileError, UserError } from '../../model/errors.ts';
import { InputBudget } from '../../model/limits.ts';
import { parseDocuments } from '../../model/yaml/documents.ts';
import type { Config } from './config.ts';

export const readConfig = async (file: string): Promise<Config> =>
  configFrom(
    await readFile(file).catch((error: unknown) => Promise.reject(fileError('read', file, error))),
    file,
  );

export async function configFrom(bytes: Buffer, file: string): Promise<Config> {
  const { parseConfig } = await import('./parse.ts');
  const budget = new InputBudget();
  budget.spendBytes(bytes.length, file);
  const [first, second] = parseDocuments(decodeText(bytes), file, budget);
  if (second) throw new UserError(`${file}:${second.line}: the config is one document. Join the two.`);
  return parseConfig(first?.value ?? {}, file);
}
