import type { Readable } from 'node:stream';
import { tryParseJson } from '../../model/json-text.ts';
import { at, type Json, textAt } from '../../model/json.ts';

export interface Frame {
  readonly type: string;
  readonly object: Json | undefined;
}

/** The events of a watch, one JSON object a line. A stream that breaks or is garbled throws. */
export async function* framesOf(stream: Readable): AsyncGenerator<Frame> {
  let partial = '';
  for await (const chunk of stream.setEncoding('utf8') as AsyncIterable<string>) {
    const lines = chunk.split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? '';
    for (const line of lines.filter(Boolean)) {
      const frame = tryParseJson(line);
      const type = textAt(frame, 'type');
      if (!type) throw new Error('the watch sent something that is no event');
      yield { type, object: at(frame, 'object') };
    }
  }
  if (partial !== '') throw new Error('the watch was cut off');
}
