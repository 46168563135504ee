import { GetParameterCommand, SSMClient } from "@aws-sdk/client-ssm";
import { type Connection, clientSettings } from "./connection.ts";
import { failAs, nameOf } from "./faults.ts";

const fail = failAs("SSM");

/** Reads a parameter of Parameter Store, decrypted. It gives undefined for one that does not exist. */
export function createParameterReader(
  connection: Connection = {},
): (name: string) => Promise<string | undefined> {
  const client = new SSMClient(clientSettings(connection));
  return (Name) =>
    client.send(new GetParameterCommand({ Name, WithDecryption: true })).then(
      ({ Parameter }) => Parameter?.Value,
      (error: unknown) => (nameOf(error) === "ParameterNotFound" ? undefined : fail(error)),
    );
}
