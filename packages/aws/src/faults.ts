import { TrajectoryError } from "@trajectory/core";

export type Service = "DynamoDB" | "S3" | "SQS" | "KMS" | "SSM";

const throttled = /Throttl|ProvisionedThroughputExceeded|RequestLimitExceeded|SlowDown|TooManyRequests/;
/**
 * Errors that say the request itself is wrong. They go by name, because AWS also answers 400 to what may pass:
 * an expired token, a slow upload, a table that is not ready, a key that an operator has disabled.
 */
const malformed =
  /^(ValidationException|SerializationException|InvalidArgument|InvalidRequest|InvalidParameterValue|InvalidMessageContents|BatchRequestTooLong|EntityToo(Large|Small)|KeyTooLongError|MalformedXML)$/;

export function nameOf(error: unknown): string {
  return error instanceof Error ? error.name : "UnknownError";
}

export function statusOf(error: unknown): number | undefined {
  return (error as { $metadata?: { httpStatusCode?: number } } | undefined)?.$metadata?.httpStatusCode;
}

/** AWS's own message names accounts and roles, so it stays in `cause`, out of what a client is shown. */
export function storageFault(service: Service, cause: unknown): TrajectoryError {
  if (cause instanceof TrajectoryError) return cause;
  const name = nameOf(cause);
  if (throttled.test(name) || statusOf(cause) === 429) {
    const message = `${service} is throttling requests. Wait a moment and send the same request again.`;
    return new TrajectoryError("overloaded", "storage_throttled", message, {}, { cause });
  }
  if (name.includes("AccessDenied") || statusOf(cause) === 403) {
    const message = `${service} denied the service access. An operator must check its role and credentials.`;
    return new TrajectoryError("unavailable", "storage_access_denied", message, {}, { cause });
  }
  if (malformed.test(name)) {
    const message = `${service} refused a call as invalid (${name}), and would refuse it again. See the service's log.`;
    return new TrajectoryError("failed", "storage_refused", message, {}, { cause });
  }
  const message = `A call to ${service} failed (${name}). Send the same request again.`;
  return new TrajectoryError("unavailable", "storage_unavailable", message, {}, { cause });
}

/** S3 and SQS answer a batch with a success even when they refused one of its members. */
export function batchFault(
  service: Service,
  { Code, Message }: { Code?: string; Message?: string },
): TrajectoryError {
  return storageFault(service, Object.assign(new Error(Message), { name: Code ?? "UnknownError" }));
}

/** For `catch`: throws the SDK's error as the product's. */
export function failAs(service: Service): (cause: unknown) => never {
  return (cause) => {
    throw storageFault(service, cause);
  };
}
