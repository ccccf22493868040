import type { Connection } from './connection.ts';

/** One connection to the server: opened on first use, and again when it has gone. */
export class Link {
  /** How many long answers it carries. */
  streams = 0;
  #connection: Promise<Connection> | undefined;
  #closed = false;

  async connection(open: () => Promise<Connection>): Promise<Connection> {
    for (let attempt = 0; attempt < 2 && !this.#closed; attempt++) {
      const opening = (this.#connection ??= open());
      const forget = (): void => void (this.#connection === opening && (this.#connection = undefined));
      const connection = await opening.catch((error: unknown) => {
        forget();
        throw error;
      });
      if (connection.usable) return connection;
      forget();
    }
    throw new Error('the connection was closed');
  }

  retire(): void {
    this.#connection?.then((connection) => connection.retire()).catch(() => undefined);
    this.#connection = undefined;
  }

  close(): void {
    this.#closed = true;
    this.#connection?.then((connection) => connection.destroy()).catch(() => undefined);
  }
}
