const LONGEST_PERIOD = 256;
const FEWEST_REPEATS = 10;

/** Whether at least the last `span` tokens are one phrase over and over. */
export function isRepeating(tokens: ArrayLike<unknown>, span: number): boolean {
  for (let period = 1; period <= LONGEST_PERIOD; period++) {
    const from = tokens.length - Math.max(span, period * FEWEST_REPEATS);
    if (from < 0) return false;
    let at = tokens.length - 1;
    while (at >= from + period && tokens[at] === tokens[at - period]) at--;
    if (at < from + period) return true;
  }
  return false;
}
