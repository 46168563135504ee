import { secondMs, TrajectoryError } from "@trajectory/core";

/** Where a service is, and who calls it. In Lambda the SDK finds all of this in the environment. */
export interface Connection {
  endpoint?: string;
  region?: string;
  credentials?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
  /** Once it aborts, the client drops its calls in flight and sends no other, not even a retry. */
  signal?: AbortSignal;
}

// The SDK has no timeout of its own. All attempts of one call together must end inside the gateway's 30 seconds.
const attemptsMax = 3;
const connectMsMax = 3 * secondMs;
const usualRequestMsMax = 5 * secondMs;
const socketsMax = 256;

/** The settings that every AWS client is made with. */
export function clientSettings(
  { endpoint, region, credentials }: Connection,
  requestMsMax = usualRequestMsMax,
) {
  const agent = { keepAlive: true, maxSockets: socketsMax };
  return {
    endpoint,
    region,
    credentials,
    // The `auto` mode, which a profile can select, asks the instance metadata service.
    defaultsMode: "standard" as const,
    maxAttempts: attemptsMax,
    requestHandler: {
      connectionTimeout: connectMsMax,
      requestTimeout: requestMsMax,
      throwOnRequestTimeout: true,
      httpAgent: agent,
      httpsAgent: agent,
    },
  };
}

interface AwsClient {
  middlewareStack: {
    add(
      middleware: <Args, Result>(next: (args: Args) => Result) => (args: Args) => Result,
      options: { step: "deserialize"; name: string },
    ): void;
  };
  destroy(): void;
}

/** Makes `client` obey the connection's signal. */
export function stoppable<Client extends AwsClient>(client: Client, { signal }: Connection): Client {
  if (!signal) return client;
  signal.addEventListener("abort", () => client.destroy());
  // The SDK runs this step once for each attempt, after signing it and just before sending it.
  client.middlewareStack.add(
    (next) => (args) => {
      if (!signal.aborted) return next(args);
      throw new TrajectoryError(
        "unavailable",
        "storage_unavailable",
        "The request ran out of time. Send it again.",
      );
    },
    { step: "deserialize", name: "stopOnAbort" },
  );
  return client;
}
