/** Every choice in a run comes from here, so a seed replays it. The generator is sfc32. */
export class Dice {
  #state: Uint32Array;

  constructor(seed: number) {
    this.#state = Uint32Array.of(0x9e3779b9, 0x243f6a88, seed, 1);
    for (let round = 0; round < 15; round++) this.fraction();
  }

  fraction = () => {
    const state = this.#state;
    const result = (state[0] + state[1] + state[3]++) >>> 0;
    state[0] = state[1] ^ (state[1] >>> 9);
    state[1] = state[2] + (state[2] << 3);
    state[2] = ((state[2] << 21) | (state[2] >>> 11)) + result;
    return result / 2 ** 32;
  };

  below = (bound: number) => Math.floor(this.fraction() * bound);
  chance = (probability: number) => this.fraction() < probability;
  pick = <T>(choices: readonly T[]): T => choices[this.below(choices.length)];

  bytes = (count: number) => {
    const bytes = Buffer.allocUnsafe(count);
    for (let at = 0; at < count; at++) bytes[at] = this.below(256);
    return bytes;
  };
}
