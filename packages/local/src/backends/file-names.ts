const windowsDevice = /^(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)/i;

const escaped = (character: string) => `%${character.charCodeAt(0).toString(16)}`;

/**
 * The file name for one part of an object's key. Different parts get names that differ on every file system:
 * macOS and Windows ignore case, and Windows also drops a final dot and keeps some names for devices.
 */
export function toFileName(part: string): string {
  if (part === "") return "%";
  let name = encodeURIComponent(part)
    .replace(/%[0-9A-F]{2}/g, (code) => code.toLowerCase())
    .replace(/[*~]|\.$/g, escaped);
  if (windowsDevice.test(name)) name = name.replace(/^./, escaped);
  if (!/[A-Z]/.test(name)) return name;
  // Escaping each capital instead would take a long id past the 255 bytes of a name.
  const capitals = name.replace(/./g, (character) => (/[A-Z]/.test(character) ? "1" : "0"));
  return `${BigInt(`0b${capitals}`).toString(16)}~${name}`;
}

/** Undefined for a name that this store did not make. */
export function fromFileName(name: string): string | undefined {
  if (name === "%") return "";
  try {
    const part = decodeURIComponent(name.slice(name.indexOf("~") + 1));
    return toFileName(part) === name ? part : undefined;
  } catch {
    return undefined;
  }
}
