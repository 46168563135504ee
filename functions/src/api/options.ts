export interface AppOptions {
  /** Whether requests need a credential. It is off only on a local server for one user. */
  auth: boolean;
  /** The folder of the viewer's built files. */
  viewerFolder?: string;
  /** Work on more than this is done by a job. Defaults to what fits in the gateway's 30 seconds. */
  inlineWorkBytesMax?: number;
}
