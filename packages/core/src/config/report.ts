import * as z from "zod";

export const reportSchema = z.strictObject({});
