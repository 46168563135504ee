import type { SignIn } from "@trajectory/core/config";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { credential, signInWith } from "../api/credential.ts";
import { ask, mePath } from "../api/http.ts";
import { leaveToSignIn } from "../api/oidc.ts";
import { type Problem, problemOf } from "../api/problem.ts";
import { signOutDoubt } from "../api/sign-out.ts";
import { Text } from "../content/text.tsx";
import { useStore } from "../store.ts";
import { Button, Checkbox } from "../ui/controls.tsx";
import { Field } from "../ui/dialog.tsx";
import { Icon } from "../ui/icon.tsx";
import { useTitle } from "../ui/page.tsx";
import { Failure } from "../ui/states.tsx";

export interface RefusedProps {
  /** The server's refusal, which names the identity provider if there is one. */
  refusal: Problem;
  /** Why signing in at the identity provider failed, if it did. */
  signInProblem: Problem | undefined;
}

export function SignInPage({ refusal, signInProblem }: RefusedProps): VNode {
  useTitle("Sign in");
  const signIn = refusal.members.signIn as SignIn | undefined;
  const [remembered, setRemembered] = useState(credential.value?.remembered ?? false);
  const doubt = useStore(signOutDoubt);
  const [problem, setProblem] = useState(signInProblem ?? (credential.value && refusal));
  const report = (error: unknown): void => setProblem(problemOf(error));
  const leave = (switching: boolean) => () =>
    signIn && leaveToSignIn(signIn, { remembered, switching }).catch(report);
  const tryKey = async (bearer: string): Promise<void> => {
    if (!/^[\x21-\x7e]+$/.test(bearer)) throw new Error("A key has no spaces or accents. Paste it again.");
    await ask(mePath, { bearer });
    signInWith({ bearer, remembered });
  };
  return (
    <main class="sign-in">
      <form
        class="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          tryKey(String(new FormData(event.currentTarget).get("key")).trim()).catch(report);
        }}
      >
        <span class="logo">
          <Icon name="logo" />
        </span>
        <h1>Sign in to Trajectory</h1>
        {problem && <Failure problem={problem} />}
        {doubt && !credential.value && (
          <p class="muted" role="status">
            You are signed out here, and this browser has deleted its token, but <Text>{doubt}</Text>.
          </p>
        )}
        {signIn && (
          <>
            <Button look="primary" onClick={leave(false)}>
              Continue with {new URL(signIn.issuer).host}
            </Button>
            <Button onClick={leave(true)}>Use another account</Button>
            <p class="or muted">or</p>
          </>
        )}
        <Field
          label="Key"
          name="key"
          type="password"
          required
          hint="It starts with traj_. An admin can create one."
        />
        <Button type="submit" look={signIn ? undefined : "primary"}>
          Sign in
        </Button>
        <Checkbox checked={remembered} onChange={setRemembered}>
          Stay signed in on this device
        </Checkbox>
      </form>
    </main>
  );
}
