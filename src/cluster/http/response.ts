import { gunzipSync } from 'node:zlib';
import { tryParseJson } from '../../model/json-text.ts';
import { isRecord, type JsonObject } from '../../model/json.ts';
import { failed, failureOf, networkFailure, type Result } from '../failure.ts';
import type { RawResponse } from './connection.ts';

/** The texts in `Warning: 299 - "text"` headers. Node reads header bytes as Latin-1. */
function warningsOf(header: string | undefined): string[] {
  if (!header) return [];
  const texts = Buffer.from(header, 'latin1')
    .toString()
    .matchAll(/\d{3} \S+ "((?:[^"\\]|\\.)*)"/g);
  return [...texts].map(([, text = '']) => text.replace(/\\(.)/g, '$1'));
}

function retryAfterMs(header: string | undefined): number | undefined {
  if (!header) return undefined;
  const wait = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(wait) ? undefined : wait;
}

function readBody({ body }: RawResponse, onData: () => void): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    if (body.destroyed) reject(body.errored ?? new Error('the answer was cut off'));
    body.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      onData();
    });
    body.on('end', () => resolve(Buffer.concat(chunks)));
    body.on('error', reject);
    body.on('close', () => body.readableEnded || reject(new Error('the answer was cut off')));
  });
}

/** Reads a whole answer. A success that is not a JSON object is a broken answer, never an empty one. */
export async function readResponse(response: RawResponse, onData: () => void): Promise<Result<JsonObject>> {
  const { status, headers } = response;
  const bytes = await readBody(response, onData);
  const text = (headers['content-encoding'] === 'gzip' ? gunzipSync(bytes) : bytes).toString();
  const value = tryParseJson(text);
  if (status < 200 || status > 299)
    return failed({ ...failureOf(status, value, text), retryAfterMs: retryAfterMs(headers['retry-after']) });
  if (!isRecord(value)) return failed(networkFailure(new Error('the answer was cut off, or is not JSON')));
  return { ok: true, value, status, warnings: warningsOf(headers.warning) };
}
