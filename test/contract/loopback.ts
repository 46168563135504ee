/** A connection to an emulator, with the dummy credentials that the local server uses too. */
export function loopback(endpoint: string) {
  const { AWS_ACCESS_KEY_ID = "trajectory", AWS_SECRET_ACCESS_KEY = "trajectory" } = process.env;
  return {
    endpoint,
    region: "us-east-1",
    credentials: { accessKeyId: AWS_ACCESS_KEY_ID, secretAccessKey: AWS_SECRET_ACCESS_KEY },
  };
}
