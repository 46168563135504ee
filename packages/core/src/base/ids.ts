/** A new id such as `evt_3f9c…`: 96 random bits. */
export function newId(prefix: string, random: { bytes(count: number): Buffer }): string {
  return `${prefix}_${random.bytes(12).toString("hex")}`;
}

/** A count as text that sorts in numeric order. */
export function padded(count: number, digits = 12): string {
  return String(count).padStart(digits, "0");
}
