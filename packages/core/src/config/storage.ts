import * as z from "zod";

/** A key prefix, normalised to end in one slash. */
const prefix = z
  .string()
  .transform((path) => `${path.replaceAll("\\", "/").replace(/^(\.?\/)+|\/+$/g, "")}/`)
  .refine(
    (path) => /^([\w.-]+\/)+$/.test(path) && !/(^|\/)\.\.?\//.test(path) && path.length <= 200,
    "must be a short relative path of letters, digits, dots, dashes and underscores, such as .dsh/sessions",
  );

export const storageSchema = z
  .strictObject({
    base_path: prefix.prefault(".dsh/sessions"),
    snapshots: z
      .strictObject({
        enabled: z.boolean().default(true),
        interval: z.int().min(1).default(10),
        max_snapshots: z.int().min(1).max(1000).default(5),
      })
      .prefault({}),
    rotation: z
      .strictObject({
        max_size_mb: z.number().positive().max(5000).default(100),
        max_files: z.int().min(1).optional(),
      })
      .prefault({}),
    archive: z
      .strictObject({
        enabled: z.boolean().default(true),
        path: prefix.prefault(".dsh/archive/"),
        after_days: z.number().min(0).default(30),
      })
      .prefault({}),
  })
  .refine(
    ({ base_path, archive }) => !base_path.startsWith(archive.path) && !archive.path.startsWith(base_path),
    {
      path: ["archive", "path"],
      error: "must lie apart from storage.base_path, or a session's id could name the other folder",
    },
  );

export const retentionSchema = z.strictObject({
  /** `session clean` spares a session until this long after its last append. */
  minimum_days: z.number().min(0).default(0),
});
