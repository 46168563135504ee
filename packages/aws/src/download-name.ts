/** A download's file name as it may be quoted in `Content-Disposition`. */
export const quotableName = (filename: string): string => filename.replace(/[^\w.-]/g, "_");
