import { randomFrom } from '../support/random.js';

/** The generator's arithmetic is exact only for seeds up to about this. */
export const MOST_SEED = 10_000_000;

/** Seeded draws. */
export class Dice {
  /** @param {number} seed */
  constructor(seed) {
    this.random = randomFrom(seed);
  }

  /** Dice of their own, so that the number of draws from them changes no later draw from these. */
  fork() {
    return new Dice(1 + Math.floor(this.random() * MOST_SEED));
  }

  /** @param {number} low @param {number} high */
  between(low, high) {
    return low + this.random() * (high - low);
  }

  /** @param {number} probability */
  chance(probability) {
    return this.random() < probability;
  }

  /** @template T @param {T[]} items */
  pick(items) {
    return items[Math.floor(this.random() * items.length)];
  }

  /** Deals each item once before any comes again, so that a short campaign meets many. @template T @param {T[]} items */
  *deal(items) {
    for (;;) {
      const deck = [...items];
      while (deck.length > 0) yield deck.splice(Math.floor(this.random() * deck.length), 1)[0];
    }
  }
}
