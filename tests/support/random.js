/** Numbers in [0, 1) from the Lehmer generator. @param {number} seed */
export function randomFrom(seed) {
  let state = seed * 7919;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}
