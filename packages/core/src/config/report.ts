import * as z from "zod";

const name = z.string().trim().min(1);

export const reportSchema = z.strictObject({
  /** The team's own tools that change no file. It has no default, because earlier verifiers refuse the key in a bundle. */
  reading_tools: z.array(name).optional(),
  /** The team's own tools that write files, and the params that name those files. */
  writing_tools: z
    .array(z.strictObject({ tool: name, path_params: z.array(name).min(1).default(["path", "file_path"]) }))
    .default([]),
  /** The team's own tools that run commands or code, and so may change anything. */
  shell_tools: z.array(name).default([]),
});

export type ReportConfig = z.output<typeof reportSchema>;
