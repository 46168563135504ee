import * as z from "zod";

export const awsSchema = z.strictObject({});
