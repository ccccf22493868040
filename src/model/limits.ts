import { UserError } from './errors.ts';

export const MAX_INPUT_BYTES = 256 * 2 ** 20;
export const MAX_DEPTH = 100;
const MAX_ALIASED_VALUES = 1_000_000;

export const TOO_DEEP = `values are nested more than ${MAX_DEPTH} levels deep, which is the limit`;

/** A fault in one text. The message never quotes the text, which may hold a Secret. */
export class SyntaxProblem extends Error {
  /** `line` counts from 0, within the text being parsed. */
  constructor(
    message: string,
    readonly line = 0,
  ) {
    super(message);
  }
}

/** What one run has read so far. The limits hold for the whole input, however it is cut into files. */
export class InputBudget {
  #bytes = 0;
  #aliasedValues = 0;
  #expandedText = 0;

  spendBytes(amount: number, file: string): void {
    this.#bytes += amount;
    if (this.#bytes > MAX_INPUT_BYTES) {
      throw new UserError(
        `${file}: the input is larger than the limit of 256 MiB. Plan it in smaller packages.`,
      );
    }
  }

  spendAliasedValue(): void {
    if (++this.#aliasedValues > MAX_ALIASED_VALUES) {
      throw new SyntaxProblem(
        'aliases expand to more than the limit of 1,000,000 values. Write the repeated parts out',
      );
    }
  }

  spendText(length: number): void {
    this.#expandedText += length;
    if (this.#expandedText > MAX_INPUT_BYTES) {
      throw new SyntaxProblem(
        'aliases expand to more than the limit of 256 MiB of text. Write the repeated parts out',
      );
    }
  }
}

export async function readStream(
  stream: AsyncIterable<Buffer>,
  name: string,
  budget: InputBudget,
): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for await (const chunk of stream) {
    budget.spendBytes(chunk.length, name);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
