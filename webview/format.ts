export function formatCompact(amount: number): string {
  return amount.toLocaleString("en", { notation: "compact" });
}

export function formatNumber(amount: number): string {
  return amount.toLocaleString("en");
}

export function duration(seconds: number): string {
  const whole = Math.max(1, Math.round(seconds));
  return whole < 60 ? `${whole} s` : `${Math.floor(whole / 60)} min ${whole % 60} s`;
}

export function formatCount(amount: number, noun: string): string {
  return `${formatNumber(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}
