// Numbers and long strings, as they are shown.

export const number = (value) => value.toLocaleString("en");

export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

export const clipped = (text, most) => (text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text);

/** Only the whole is 100%, and only nothing is 0%. */
export function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  const decimals = share < 0.1 ? 1 : 0;
  return `${Number((100 * (share < 1 ? Math.min(share, 0.99) : 1)).toFixed(decimals))}%`;
}
