import { render } from "preact";
import { returnFromSignIn } from "./api/oidc.ts";
import { problemOf } from "./api/problem.ts";
import { App } from "./shell/app.tsx";
import { applyTheme } from "./shell/theme.ts";

applyTheme();
const setback = await returnFromSignIn().then(() => undefined, problemOf);
render(<App setback={setback} />, document.body);
