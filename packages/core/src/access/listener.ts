// The SDK publishes this type, so the file imports nothing.

/** An agent that takes the messages sent to a session. */
export interface Listener {
  /** What the agent calls itself. */
  agent: string;
  actor: string;
  /** It takes the messages that the server received at this time or later. */
  since: number;
  /** When the lease ends, unless it is renewed. */
  until: number;
  /** Whether it also takes up a fork of the session, when a message is sent to one. */
  forks: boolean;
}
