export const MIB = 2 ** 20;
export const GIB = 2 ** 30;

export function formatBytes(bytes: number): string {
  if (bytes < GIB) return `${Math.round(bytes / MIB)} MiB`;
  return `${(bytes / GIB).toLocaleString("en", { maximumFractionDigits: 1 })} GiB`;
}
