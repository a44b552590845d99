// Formatting of numbers and identifiers.

const MISSING = "–";
const countFormat = new Intl.NumberFormat("en-US");

export const formatCount = (count) => (count == null ? MISSING : countFormat.format(count));
export const formatScore = (score) => score?.toFixed(3) ?? MISSING;
export const formatPercent = (fraction) => (fraction == null ? MISSING : `${(100 * fraction).toFixed(1)}%`);
export const formatPoints = (fraction) => `${fraction < 0 ? "−" : "+"}${Math.abs(100 * fraction).toFixed(1)}`;
export const formatSeconds = (seconds) => `${seconds.toFixed(seconds < 10 ? 2 : 0)} s`;
export const formatName = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

export function formatQuantity(count, noun, plural = `${noun}s`) {
  return `${formatCount(count)} ${count === 1 ? noun : plural}`;
}
