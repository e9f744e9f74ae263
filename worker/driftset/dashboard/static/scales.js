// Round values for axes and for the slider.

import { chosen } from "./address.js";
import { formatTime } from "./format.js";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const TIME_STEPS = [
  ...[1, 2, 5, 15, 30].map((n) => n * 1000),
  ...[1, 2, 5, 15, 30].map((n) => n * MINUTE),
  ...[1, 2, 3, 6, 12].map((n) => n * HOUR),
  ...[1, 2, 7, 14].map((n) => n * DAY),
];
const MONTH = 30.5 * DAY;
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 6 });

/** The least of 1, 2 and 5 times a power of ten that is at least `value`. */
export function roundUp(value) {
  const exponent = Math.floor(Math.log10(value));
  return [1, 2, 5, 10].map((digit) => +`${digit}e${exponent}`).find((round) => round >= value);
}

export function multiples(low, high, step, shift = 0) {
  const first = Math.ceil((low - shift) / step);
  const count = Math.floor((high - shift) / step + 1e-9) - first + 1;
  return Array.from({ length: count }, (_, n) => (first + n) * step + shift);
}

/** At most about `most` pairs of a value and its label. */
export const countTicks = (low, high, most) =>
  multiples(low, high, roundUp(Math.max(1, (high - low) / most))).map((n) => [
    n,
    COMPACT.format(n),
  ]);

export function timeTicks(low, high, most) {
  const step = TIME_STEPS.find((step) => step >= (high - low) / most);
  if (!step) return monthTicks(low, high, most);
  const offset = (time) => (chosen.zone ? 0 : new Date(time).getTimezoneOffset() * MINUTE);
  return multiples(low, high, step, offset(low)).map((even) => {
    const time = step < DAY ? even : even - offset(low) + offset(even);
    const clock = { timeStyle: step < MINUTE ? "medium" : "short" };
    const midnight = (time - offset(time)) % DAY === 0;
    return [time, formatTime(time, midnight ? { day: "numeric", month: "short" } : clock)];
  });
}

function monthTicks(low, high, most) {
  const months = (high - low) / most / MONTH;
  const step = [1, 2, 3, 6].find((step) => step >= months) ?? 12 * Math.ceil(months / 12);
  const year = new Date(low).getUTCFullYear();
  const start = (month) => (chosen.zone ? Date.UTC(year, month) : +new Date(year, month));
  return multiples(0, (high - low) / MONTH + 13, step)
    .map(start)
    .filter((time) => low <= time && time <= high)
    .map((time) => [time, formatTime(time, { month: "short", year: "numeric" })]);
}
