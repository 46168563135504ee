/** A new id such as `evt_3f9c…`: 96 random bits. */
export function newId(prefix: string, random: { bytes(count: number): Buffer }): string {
  return `${prefix}_${random.bytes(12).toString("hex")}`;
}

/** As `newId`, but the first 48 bits are the time, so that ids sort by it. */
export function newTimedId(prefix: string, time: number, random: { bytes(count: number): Buffer }): string {
  return `${prefix}_${time.toString(16).padStart(12, "0")}${random.bytes(6).toString("hex")}`;
}

/** 96 bits are beyond guessing. Random bytes do not compress, so each one more is billed with every event. */
const saltBytes = 12;

/** Gives the salts for `count` records by position, from one call for random bytes. */
export function newSalts(count: number, random: { bytes(count: number): Buffer }): (index: number) => string {
  const bytes = random.bytes(count * saltBytes);
  return (index) => bytes.toString("base64url", index * saltBytes, (index + 1) * saltBytes);
}

/** A count as text that sorts in numeric order. */
export function padded(count: number, digits = 12): string {
  return String(count).padStart(digits, "0");
}
