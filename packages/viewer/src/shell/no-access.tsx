import { asString } from "@trajectory/core";
import type { SignIn } from "@trajectory/core/config";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { credential, personalName } from "../api/credential.ts";
import { leaveToSignIn } from "../api/oidc.ts";
import { problemOf } from "../api/problem.ts";
import { signOut } from "../api/sign-out.ts";
import { Text } from "../content/text.tsx";
import { Button, Snippet } from "../ui/controls.tsx";
import { Icon } from "../ui/icon.tsx";
import { useTitle } from "../ui/page.tsx";
import { Failure } from "../ui/states.tsx";
import type { RefusedProps } from "./sign-in.tsx";

/** For someone whom the identity provider knows, but to whom the team's rules give no role or no project. */
export function NoAccessPage({ refusal: { members }, signInProblem }: RefusedProps): VNode {
  useTitle("No access");
  const [problem, setProblem] = useState(signInProblem);
  const signIn = members.signIn as SignIn | undefined;
  const actor = asString(members.actor) ?? "";
  // A new sign-in, because only a new token has the groups that the person was given meanwhile.
  const leave = (switching: boolean) => (): void => {
    const remembered = credential.value?.remembered ?? false;
    if (signIn)
      leaveToSignIn(signIn, { remembered, switching }).catch((error) => setProblem(problemOf(error)));
  };
  return (
    <main class="sign-in">
      <div class="card stack">
        <span class="logo">
          <Icon name="logo" />
        </span>
        <h1>You have no access yet</h1>
        {problem && <Failure problem={problem} />}
        <p>
          You are signed in as{" "}
          <b>
            <Text>{personalName() ?? actor}</Text>
          </b>
          . Ask{" "}
          <b>
            <Text>{asString(members.contact) ?? "an admin of this server"}</Text>
          </b>{" "}
          for a role and a project, and give them this:
        </p>
        <Snippet text={actor} />
        {signIn && (
          <>
            <Button look="primary" onClick={leave(true)}>
              Use another account
            </Button>
            <Button onClick={leave(false)}>Check again</Button>
          </>
        )}
        <Button onClick={signOut}>Sign out</Button>
      </div>
    </main>
  );
}
