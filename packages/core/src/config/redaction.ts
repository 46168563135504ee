import * as z from "zod";

export const redactionSchema = z.strictObject({});
