export const isZipName = (path: string): boolean => /\.zip$/i.test(path);
