import type { IncomingHttpHeaders } from "node:http";
import type { Access } from "./iam.ts";

export interface AwsRequest {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface Answer {
  status?: number;
  body?: string | Buffer;
}

/** A request as one of the stand-in services understands it: the rights that it needs, and how to do it. */
export interface Call {
  needs: Access[];
  perform(): Promise<Answer>;
}

/** The operation and input of a request in the JSON protocol of DynamoDB, SQS and KMS. */
export function jsonCall({ headers, body }: AwsRequest) {
  return { operation: String(headers["x-amz-target"]).split(".")[1], input: JSON.parse(body.toString()) };
}
