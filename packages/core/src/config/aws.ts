import * as z from "zod";

/** The periods, in days, that CloudWatch Logs accepts. */
const logRetentionDays = [
  1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 3653,
] as const;

const domain = z.strictObject({
  name: z.hostname().toLowerCase(),
  /** Of a certificate in the stack's own region. */
  certificate_arn: z
    .string()
    .regex(/^arn:[\w-]+:acm:/, "must be the ARN of an ACM certificate")
    .optional(),
  /** With it, the stack makes the DNS record, and a certificate if none is given. */
  hosted_zone_id: z.string().min(1).optional(),
  /** Whether API Gateway's own address goes on answering beside the domain. */
  default_endpoint: z.boolean().default(true),
});

/** Read by the stack alone. The local server ignores it. */
export const awsSchema = z.strictObject({
  stack_name: z
    .string()
    .regex(
      /^[A-Za-z][A-Za-z0-9-]{0,127}$/,
      "must start with a letter and hold only letters, digits and dashes",
    )
    .default("Trajectory"),
  domain: domain.optional(),
  encryption_key_arn: z
    .string()
    .regex(/^arn:[\w-]+:kms:[\w-]+:\d{12}:key\//, "must be the ARN of a KMS key, not of an alias")
    .optional(),
  alarm_emails: z.array(z.email()).default([]),
  log_retention_days: z.literal(logRetentionDays).default(30),
  throttle: z
    .strictObject({
      requests_per_second: z.int().min(1).default(2000),
      burst: z.int().min(1).default(1000),
    })
    .prefault({}),
  api: z
    .strictObject({
      memory_mb: z.int().min(512).max(10_240).default(1024),
      /** Unset by default, because a new account has too little concurrency to reserve any. */
      reserved_concurrency: z.int().min(1).optional(),
    })
    .prefault({}),
  /** The lowest that Lambda takes, since a new account may run only 10 functions at once, and appends need some. */
  worker_concurrency: z.int().min(2).max(1000).default(2),
  /** How long stream records gather before lists, statistics and snapshots follow them. Longer is cheaper. */
  catalog_delay_seconds: z.int().min(0).max(300).default(300),
});
