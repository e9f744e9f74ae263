// Figures and times as text.

import { chosen } from "./address.js";

const NUMBER = new Intl.NumberFormat("en");
const PRECISE = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const UNITS = [
  ["d", 86_400],
  ["h", 3_600],
  ["min", 60],
  ["s", 1],
];
const DAY = { day: "numeric", month: "short", year: "numeric" };
const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const formats = new Map();

export const number = (value) => NUMBER.format(value);

export const figure = (value) => PRECISE.format(value);

export const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export function percent(share) {
  if (share === 0 || share === 1) return `${100 * share}%`;
  if (share > 0.9995) return ">99.9%";
  return `${share >= 0.01 ? (100 * share).toFixed(1) : (100 * share).toPrecision(2)}%`;
}

export function pValue(p) {
  if (p < 1e-99) return "<1e-99";
  return p < 0.001 ? p.toExponential(0) : p.toPrecision(1);
}

export function duration(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? UNITS.at(-1);
  return `${number(Math.round(seconds / size))} ${unit}`;
}

export const between = (from, to) => duration(Math.max(0, new Date(to) - new Date(from)) / 1000);

export function formatTime(time, parts) {
  const options = { ...parts, timeZone: chosen.zone && "UTC" };
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat("en-GB", options));
  return formats.get(key).format(new Date(time));
}

export const moment = (time) =>
  formatTime(time, { ...DAY, ...CLOCK, second: "2-digit", timeZoneName: "short" });

export const minute = (time) => formatTime(time, { ...DAY, ...CLOCK, timeZoneName: "short" });

export const zoneName = () =>
  chosen.zone ? "UTC" : Intl.DateTimeFormat().resolvedOptions().timeZone;

/** The time if the baskets have times, or else the position. */
export const when = (time, position) => (time ? minute(time) : `basket ${number(position)}`);

export const whenExactly = (time, position) =>
  `${time ? `${moment(time)}, ` : ""}basket ${number(position)}`;

export const named = (items) => items.join(", ") || "all baskets";
