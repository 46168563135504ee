import { limits, plural } from "@trajectory/core";
import type { ReviewedSettings } from "@trajectory/core/access";
import type { KeyInfo } from "@trajectory/core/auth";
import type { Command } from "commander";
import { connect } from "../connection.ts";
import { printResult } from "../terminal/output.ts";
import { type Column, fields, table } from "../terminal/table.ts";
import { formatTime } from "../terminal/time.ts";

interface Review extends ReviewedSettings {
  reviewedAt: number;
  roles: { role: string; may: string }[];
  keys: KeyInfo[];
}

export async function reviewAccess(command: Command): Promise<void> {
  const client = connect(command);
  const page = (cursor?: string) =>
    client.request<Review & { nextCursor: string | null }>("GET", "/v1/access", {
      query: { cursor, limit: limits.listItemsMax },
    });
  const { nextCursor, ...review } = await page();
  for (let cursor = nextCursor; cursor; ) {
    const next = await page(cursor);
    review.keys.push(...next.keys);
    cursor = next.nextCursor;
  }
  printResult(command, review, describeReview);
}

function section<Row>(
  title: string,
  rows: readonly Row[],
  columns: Record<string, Column<Row>["value"]>,
): string {
  if (rows.length === 0) return `${title}: none`;
  const titled = Object.entries(columns).map(([name, value]) => ({ title: name, value }));
  return `${title}\n${table(rows, titled)}`;
}

const conditions = (match: Record<string, string | string[] | undefined>): string =>
  Object.entries(match)
    .map(([name, values = []]) => `${name}: ${[values].flat().join(" or ")}`)
    .join(", ");

function statusOf({ revokedAt, expiresAt }: KeyInfo, now: number): string {
  if (revokedAt !== null) return `revoked ${formatTime(revokedAt)}`;
  if (expiresAt === null) return "active, never expires";
  return `${expiresAt > now ? "active until" : "expired"} ${formatTime(expiresAt)}`;
}

function describeReview({ reviewedAt, keys, roles, signIn, rules, retention, trail }: Review): string {
  const grants = signIn.flatMap(({ issuer, rules }) => rules.map((rule) => ({ issuer, ...rule })));
  const { minimumDays, exportDays, checkpointLock } = retention;
  return [
    `Access as of ${formatTime(reviewedAt)}`,
    section(
      "Keys",
      keys.toSorted((a, b) => a.createdAt - b.createdAt),
      {
        ID: ({ id }) => id,
        NAME: ({ name }) => name,
        ROLE: ({ role }) => role,
        PROJECTS: ({ projects }) => projects.join(", "),
        CREATED: ({ createdAt }) => formatTime(createdAt),
        BY: ({ createdBy }) => createdBy,
        STATUS: (key) => statusOf(key, reviewedAt),
      },
    ),
    section("Roles", roles, { ROLE: ({ role }) => role, RIGHTS: ({ may }) => may }),
    section("Sign-in rules", grants, {
      ISSUER: ({ issuer }) => issuer,
      CLAIMS: ({ claims }) => conditions(claims),
      ROLE: ({ role }) => role,
      PROJECTS: ({ projects, projects_claim }) =>
        [...projects, ...(projects_claim ? [`those in the claim ${projects_claim}`] : [])].join(", "),
    }),
    section("Guard rules", rules, {
      NAME: ({ name }) => name,
      ACTION: ({ action }) => action,
      MATCH: ({ match }) => conditions(match),
    }),
    `Retention\n${fields([
      ["Sessions cannot be purged for", `${plural(minimumDays, "day")} after their last append`],
      ["Downloads are kept for", plural(exportDays, "day")],
      ["Checkpoints are locked for", `${plural(checkpointLock.days, "day")}, in ${checkpointLock.mode} mode`],
      ["Reads are in the trail", trail.reads ? "yes" : "no"],
    ])}`,
  ].join("\n\n");
}
