import { readFile } from 'node:fs/promises';
import { parseDocuments } from '../../model/yaml/documents.ts';
import { InputBudget } from '../../model/limits.ts';
import { decodeText } from '../../model/encoding.ts';
import { fileError, UserError } from '../../model/errors.ts';
import type { Config } from './config.ts';

export async function readConfig(file: string): Promise<Config> {
  const [{ parseConfig }, bytes] = await Promise.all([
    import('./parse.ts'),
    readFile(file).catch((error: unknown) => Promise.reject(fileError('read', file, error))),
  ]);
  const budget = new InputBudget();
  budget.spendBytes(bytes.length, file);
  const [first, second] = parseDocuments(decodeText(bytes), file, budget);
  if (second) throw new UserError(`${file}:${second.line}: the config is one document. Join the two.`);
  return parseConfig(first?.value ?? {}, file);
}
