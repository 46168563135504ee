import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { removeFolder, temporaryFolder } from "../support/server.ts";

const checkout = join(import.meta.dirname, "../..");
const lock = JSON.parse(await readFile(join(checkout, "package-lock.json"), "utf8"));
const locked = (name: string) => `${name}@${lock.packages[`node_modules/${name}`].version}`;

/** It needs pip and setuptools 77 or later. */
const python = process.env.PYTHON ?? "python3";

const inherited = Object.entries(process.env).filter(([name]) => !/^(TRAJECTORY|AWS)_/.test(name));
const env = { ...Object.fromEntries(inherited), AWS_EC2_METADATA_DISABLED: "true" };

async function run(cwd: string, command: string, ...args: string[]): Promise<string> {
  const running = promisify(execFile)(command, args, { cwd, env, maxBuffer: 2 ** 26 });
  return (await running.catch((error) => Promise.reject(new Error(`${error.message}\n${error.stdout}`))))
    .stdout;
}

const sources = {
  async "npm pack"(folder: string) {
    // The suite's set-up has built dist/ already.
    const printed = await run(
      checkout,
      "env",
      "TRAJECTORY_SKIP_BUILD=1",
      "npm",
      "pack",
      "--pack-destination",
      folder,
    );
    return join(folder, printed.trim().split("\n").at(-1));
  },
  "a git URL": async () => `git+${pathToFileURL(checkout)}`,
};

const sdkUser = `
import { DSHClient } from "dsh-trajectory";

const client = new DSHClient({ baseUrl: process.argv[2] });
const session = await client.createSession({ title: "installed" });
await session.send("hello");
const events = await session.getTrajectory();
// @ts-expect-error: were the types missing or loose, this would pass.
const _wrong: string = events[0].seq;
console.log(events.map((event) => event.type).join());
`;

const cdkUser = `
import { App, Stack } from "aws-cdk-lib";
import { Trajectory } from "dsh-trajectory/cdk";

const app = new App({ outdir: "out" });
const stack = new Stack(app, "Theirs");
for (const id of ["One", "Two"]) {
  const service = new Trajectory(stack, id, { config: { ledger: { seal_interval_minutes: 10 } } });
  // @ts-expect-error: were the types missing or loose, this would pass.
  const _wrong: number = service.url;
}
app.synth();

// Never called: these only have to compile, or not.
export function _configs(parsed: object, entries: Record<string, unknown>) {
  const kept = { ledger: { lock: { mode: "compliance" } }, aws: { log_retention_days: 7 } };
  const frozen = { aws: { alarm_emails: ["ops@example.com"] } } as const;
  for (const config of ["dsh.config.yaml", kept, frozen]) new Trajectory(stack, "Typed", { config });
  new Trajectory(stack, "Parsed", { config: parsed });
  new Trajectory(stack, "Entries", { config: entries });
  // @ts-expect-error: a misspelt key.
  new Trajectory(stack, "Key", { config: { ledger: { seal_intervals: 10 } } });
  // @ts-expect-error: a value of the wrong type.
  new Trajectory(stack, "Value", { config: { ledger: { seal_interval_minutes: "ten" } } });
}
`;

it.each([".", `./dsh-trajectory-${lock.version}.tgz`])(
  "npm install --global %s gives the command, and the folder that the README names",
  async (source) => {
    const folder = await temporaryFolder();
    onTestFinished(() => removeFolder(folder));
    if (source !== ".") await sources["npm pack"](folder);
    const script = `export npm_config_prefix="$1" TRAJECTORY_SKIP_BUILD=1
      npm install --global ${source} --prefer-offline --no-audit >&2
      cd "$(npm root --global)/dsh-trajectory"
      ls -d docs examples packages/python >&2
      "$1/bin/trajectory" --version`;
    const from = source === "." ? checkout : folder;
    expect(await run(from, "sh", "-ec", script, "sh", join(folder, "global"))).toBe(`${lock.version}\n`);
    expect(await readFile(join(checkout, "README.md"), "utf8")).toContain(`npm install --global ${source} `);
  },
);

describe.each(Object.entries(sources))("installed from %s", (_, source) => {
  let folder: string;
  let project: string;
  let from: string;
  let url: string;
  let stopServer: () => Promise<unknown>;
  let cdkCameAlong: boolean;

  const install = (...names: string[]) =>
    run(project, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", ...names);

  /** Compiles a user's TypeScript strictly, the package's declarations included, and runs it. */
  async function compileAndRun(file: string, code: string, ...args: string[]): Promise<string> {
    await writeFile(join(project, file), code);
    await run(
      project,
      "npx",
      "tsc",
      "--strict",
      "--module",
      "nodenext",
      "--target",
      "es2022",
      "--types",
      "node",
      file,
    );
    return run(project, process.execPath, file.replace(/ts$/, "js"), ...args);
  }

  beforeAll(async () => {
    folder = await temporaryFolder();
    project = join(folder, "project");
    await mkdir(project);
    await writeFile(join(project, "package.json"), '{ "private": true }');
    from = await source(folder);
    await install(from, locked("typescript"), locked("@types/node"));
    cdkCameAlong = ["aws-cdk-lib", "aws-cdk", "constructs"].some((name) =>
      existsSync(join(project, "node_modules", name)),
    );

    const command = join(project, "node_modules/.bin/trajectory");
    const server = spawn(command, ["serve", "--port", "0"], {
      cwd: project,
      env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    const exited = once(server, "exit");
    stopServer = () => (server.kill() ? exited : Promise.resolve());
    for await (const line of createInterface(server.stdout)) {
      url = /listening on (\S+)/.exec(line)?.[1];
      if (url) break;
    }
    server.stdout.resume();
  });

  afterAll(async () => {
    await stopServer?.();
    await removeFolder(folder);
  });

  it("downloads no CDK", () => {
    expect(cdkCameAlong).toBe(false);
  });

  it("holds the manual and all that it links to", async () => {
    const installed = join(project, "node_modules/dsh-trajectory");
    const pages = (await readdir(installed, { recursive: true })).filter(
      (path) => path.endsWith(".md") && !path.includes("node_modules"),
    );
    expect(pages).toContain("examples/agent/README.md");
    const broken = [];
    for (const page of pages) {
      const text = await readFile(join(installed, page), "utf8");
      for (const [, link] of text.matchAll(/\]\((?!https?:|#)([^)#]+)/g))
        if (!existsSync(join(installed, dirname(page), link))) broken.push(`${page}: ${link}`);
    }
    expect(broken).toEqual([]);
  });

  it("has a Python SDK that pip installs", async () => {
    const sdk = from.startsWith("git+")
      ? `${from}#subdirectory=packages/python`
      : "./node_modules/dsh-trajectory/packages/python";
    await run(
      project,
      python,
      "-m",
      "pip",
      "install",
      "--no-index",
      "--no-build-isolation",
      "--target",
      "py",
      sdk,
    );
    const code = `from dsh import DSHClient; print(DSHClient(base_url="${url}").create_session(id="from-python").id)`;
    expect(await run(join(project, "py"), python, "-c", code)).toBe("from-python\n");
  });

  it("serves the API", async () => {
    expect((await fetch(`${url}/v1/sessions`, { method: "POST", body: '{"id":"first"}' })).status).toBe(201);
    expect(await run(project, "npx", "trajectory", "session", "list", "--url", url)).toContain("first");
  });

  it("checks the service with its own smoke test", async () => {
    expect(await run(project, "npx", "trajectory", "smoke", url)).toMatch(/^(\d+) of \1 checks passed/m);
  });

  it("serves the viewer", async () => {
    const [, script] = /<script[^>]* src="([^"]+)"/.exec(await (await fetch(url)).text());
    expect((await fetch(new URL(script, url))).headers.get("content-type")).toContain("javascript");
  });

  it("imports the SDK with its types", async () => {
    expect(await compileAndRun("agent.mts", sdkUser, url)).toBe("session.created,user.message\n");
  });

  it.each(["app.mts", "app.cts"])(
    "synthesizes the construct, twice over, in someone else's %s",
    async (file) => {
      await install(locked("aws-cdk-lib"), locked("constructs"));
      await rm(join(project, "out"), { recursive: true, force: true });
      await compileAndRun(file, cdkUser);
      const { Resources } = JSON.parse(await readFile(join(project, "out/Theirs.template.json"), "utf8"));
      const functions = Object.values(Resources).filter(({ Type }) => Type === "AWS::Lambda::Function");
      expect(functions).toHaveLength(12);
      for (const { Properties } of functions)
        expect(
          existsSync(join(project, "out", `asset.${Properties.Code.S3Key.replace(".zip", "")}`, "index.js")),
        ).toBe(true);
    },
  );
});
