/** Bounds the requests in flight. The bound halves when the server throttles, and grows back with each success. */
export class Throttle {
  readonly #most: number;
  #limit: number;
  #running = 0;
  #waiting: (() => void)[] = [];
  #next = 0;
  #easedAt = -Infinity;

  constructor(most: number) {
    this.#most = most;
    this.#limit = most;
  }

  async run<T>(task: () => Promise<T>): Promise<T> {
    if (this.#running < Math.floor(this.#limit) && this.#next === this.#waiting.length) this.#running++;
    else await new Promise<void>((start) => this.#waiting.push(start));
    try {
      return await task();
    } finally {
      this.#running--;
      this.#admit();
    }
  }

  /**
   * Halves the bound. A 429 for a request that began before the last halving is ignored, or one burst would cut the
   * bound to 1.
   */
  easeOff(startedAt: number): void {
    if (startedAt <= this.#easedAt) return;
    this.#easedAt = performance.now();
    this.#limit = Math.max(1, this.#limit / 2);
  }

  recover(): void {
    this.#limit = Math.min(this.#most, this.#limit + 1 / this.#limit);
  }

  #admit(): void {
    while (this.#running < Math.floor(this.#limit) && this.#next < this.#waiting.length) {
      this.#running++;
      this.#waiting[this.#next++]?.();
    }
    if (this.#next > 0 && this.#next === this.#waiting.length) [this.#waiting, this.#next] = [[], 0];
  }
}
