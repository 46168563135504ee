import { render } from "preact";
import { returnFromSignIn } from "./api/oidc.ts";
import { problemOf } from "./api/problem.ts";
import { followOtherTabs } from "./api/sign-out.ts";
import { App } from "./shell/app.tsx";
import { applyTheme } from "./shell/theme.ts";

applyTheme();
followOtherTabs();
const signInProblem = await returnFromSignIn().then(() => undefined, problemOf);
render(<App signInProblem={signInProblem} />, document.body);
