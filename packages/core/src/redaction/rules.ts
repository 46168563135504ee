import { privateKeyRules } from "./private-key-rules.ts";
import { alnum, anyOf, assigned, atLeast, base64, type Rule, spellings, thenWords, urlSafe } from "./rule.ts";

const raw = String.raw;
const hex = "[0-9a-f]";

/** URL-safe characters and dots, less a dot that ends the sentence. */
const dotted = raw`[\w.-]*[\w-]`;
/** Digits among letters, which random text has and names such as `oauth2_client_v2` do not. */
const mixed = raw`\d[A-Za-z]{1,8}\d`;
/** A capital or eight hex digits near the start, which a name of lower-case words, such as a branch's, lacks. */
const notWords = `(?=[a-z0-9_-]{0,24}${anyOf("[A-Z]", `${hex}{8}`)})`;

/** A secret that starts with one of its issuer's prefixes, which are separated by spaces. Lengths are minimums. */
const token = (kind: string, prefixes: string, secret: string, options?: Partial<Rule>): Rule => ({
  kind,
  prefixes: prefixes.split(" "),
  secret,
  startsWord: true,
  ...options,
});
const anywhere = { startsWord: false };
const byChance = { byChance: true };

/** A secret that is known by what stands in the middle of it, after this many of `chars`. */
const infixed = (kind: string, charsBefore: number, chars: string, infix: string, rest: string): Rule => ({
  kind,
  prefixes: [infix],
  charsBefore,
  // The secret must not start inside an escape, such as at the `n` of `\n`.
  secret: raw`(?<=${chars}{${charsBefore}}${infix})${[1, 2, 3, 4, 5]
    .map((back) => raw`(?<!\\${back > 1 ? "u" : "."}.{${charsBefore + infix.length + back - 2}})`)
    .join("")}${rest}`,
});

const tokenRules: Rule[] = [
  // Clouds.
  token("aws_access_key", "AKIA ASIA ABIA ACCA", `[A-Z0-9]{16}(?!${alnum})`, byChance),
  token("bedrock_key", "ABSK", raw`[A-Za-z0-9+/%]{40}[\w+/%=-]*`, byChance),
  token("bedrock_key", "bedrock-api-key-", raw`[A-Za-z0-9+/%]{28}[\w+/%=-]*`, anywhere),
  infixed("azure_key", 52, alnum, "JQQJ99", `${atLeast(18, alnum)}=*`),
  infixed("azure_key", 3, raw`[\w~.-]`, "8Q~", raw`[\w~.-]{30}[\w~.-]*[\w~-]`),
  token("google_api_key", "AIza", atLeast(35, urlSafe), byChance),
  token("google_api_key", "AQ.", `(?=${urlSafe}{0,60}\\d)${urlSafe}{30}${dotted}`),
  token("google_oauth", "ya29. GOCSPX-", raw`[\w.-]{27}${dotted}`),
  token("google_oauth", "1//0", atLeast(40, urlSafe), byChance),
  token("alibaba_key", "LTAI", raw`(?=[A-Z]{0,20}[a-z0-9])${atLeast(16, alnum)}`, byChance),
  token("cloudflare_token", "cfk_ cfut_ cfat_ cfast_", atLeast(40, alnum)),
  token("digitalocean_token", "dop_v1_ doo_v1_ dor_v1_", atLeast(64, hex)),
  token("vercel_token", "vcp_ vci_ vca_ vcr_ vck_", atLeast(24, alnum)),
  token("supabase_key", "sb_secret_ sbp_", `(?:oauth_|v0_)?${notWords}${atLeast(30, urlSafe)}`),
  token("databricks_token", "dapi", raw`${atLeast(32, hex)}(?:-\d+)?`),

  // Code hosts and registries. A GitHub installation token is `ghs_`, the app's id, `_` and a JWT.
  token(
    "github_token",
    "ghp_ gho_ ghu_ ghs_ ghr_",
    anyOf(
      raw`(?=[\w.-]{36})(?:\d+_|(?:${alnum}{1,40}_)?eyJ)${dotted}`,
      raw`${atLeast(36, alnum)}(?:${urlSafe}*\.${urlSafe}{8}${dotted})?`,
    ),
  ),
  token("github_token", "github_pat_", raw`${atLeast(36, raw`\w`)}`, anywhere),
  // An instance of GitLab may put its own name and a dash before the prefix.
  token(
    "gitlab_token",
    "glpat- gloas- gldt- glrt- glrtr- glcbt- glptt- glft- glimt- glagent- glwt- glsoat- glffct- GR1348941",
    raw`(?=${urlSafe}{0,20}[A-Z0-9]|(?<=glpat-))${urlSafe}{19}${dotted}`,
    anywhere,
  ),
  token("npm_token", "npm_", atLeast(36, alnum)),
  token("pypi_token", "pypi-AgE", atLeast(50, urlSafe)),
  token("rubygems_key", "rubygems_", atLeast(48, hex)),
  token("docker_token", "dckr_pat_ dckr_oat_", atLeast(27, urlSafe)),
  token("huggingface_token", "hf_ api_org_", `(?:oauth_${urlSafe}{30}${dotted}|${atLeast(34, alnum)})`),

  // Model providers, and the services that agents call.
  token("anthropic_key", "sk-ant-", raw`[a-z]{2,8}\d\d-${atLeast(20, urlSafe)}`, anywhere),
  token("openai_key", "sk-proj- sk-svcacct- sk-admin- sk-None-", atLeast(20, urlSafe)),
  // DeepSeek, OpenRouter, Moonshot, LiteLLM, Langfuse, older OpenAI keys and many others share this prefix.
  token(
    "api_key",
    "sk-",
    `${anyOf(`(?:[a-z0-9]{1,8}-){0,2}${alnum}{20}`, `${notWords}(?=${urlSafe}{20})${urlSafe}{0,24}?${mixed}`)}${urlSafe}*`,
  ),
  // Groq, xAI, Perplexity and Cerebras; Replicate, Tavily and Firecrawl; NVIDIA, Pinecone, LangSmith and Together.
  token("api_key", "gsk_ xai- pplx- csk-", atLeast(40, alnum)),
  token("api_key", "r8_ tvly- tvly-dev- tvly-prod- fc-", `${alnum}{32}${urlSafe}*`),
  token("api_key", "nvapi- pcsk_ lsv2_pt_ lsv2_sk_ tgp_v1_", atLeast(40, urlSafe)),

  // Other services.
  token(
    "slack_token",
    "xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp- xoxe.xoxb- xoxe.xoxp-",
    raw`\d${atLeast(10, "[A-Za-z0-9-]")}`,
  ),
  token("slack_token", "xoxd-", atLeast(40, "[A-Za-z0-9+/%=]")),
  token(
    "stripe_key",
    "sk_live_ sk_test_ sk_prod_ sk_org_ rk_live_ rk_test_ rk_prod_",
    raw`(?:live_|test_)?${atLeast(20, alnum)}`,
  ),
  // Other senders of webhooks use Stripe's prefix with a secret in base64.
  token("stripe_key", "whsec_", `${atLeast(20, base64)}=*`),
  token("sendgrid_key", "SG.", raw`${atLeast(22, urlSafe)}\.${atLeast(43, urlSafe)}`),
  token("vault_token", "hvs. hvb. hvr.", `${notWords}${urlSafe}{23}${dotted}`),
  token("onepassword_token", "ops_eyJ", atLeast(100, raw`[\w+/=-]`)),
  token("atlassian_token", "ATATT3 ATCTT3", atLeast(100, raw`[\w=-]`)),
  token("linear_key", "lin_api_ lin_oauth_", atLeast(40, alnum)),
  token("notion_token", "ntn_", atLeast(40, alnum)),
  token("sentry_token", "sntrys_ sntryu_", atLeast(60, raw`[\w+/=]`)),
  token("shopify_token", "shpat_ shpca_ shppa_ shpss_", atLeast(32, "[0-9a-fA-F]")),
  token("trajectory_key", "traj_", `${hex}{16}_${atLeast(48, hex)}`),
  // A signed token has three parts, and an encrypted one five.
  token(
    "jwt",
    "eyJ",
    raw`${urlSafe}+\.${anyOf(
      raw`e[wy]${urlSafe}+\.${atLeast(16, urlSafe)}`,
      raw`${urlSafe}*\.${atLeast(16, urlSafe)}\.${urlSafe}+\.${atLeast(16, urlSafe)}`,
    )}`,
  ),
];

/** A secret that is known by what stands before it. */
const after = (kind: string, prefixes: string[], context: string, secret: string): Rule => ({
  kind,
  prefixes,
  context,
  secret,
});

const inPassword = raw`[\w.~%!$&*+=^#:;?(),-]`;
/** A URL's password runs to the authority's last `@`. One in the query is not the authority's. */
const inAuthority = raw`[\w.~%!$&*+=^#:;(),@-]`;
const pastAt = raw`@${inAuthority}*(?:\?(?!\w{1,32}=)${inAuthority}*){0,256}`;
const placeholder = raw`(?:pass(?:word|wd)?|PASS(?:WORD)?|pwd|secret|token|TOKEN|x+|\*+|\.+|%\(\w{1,40}\)s|${inPassword}{0,2})(?!${pastAt}@)@`;
/** A port that prose or a query follows, or an image's tag that its digest follows. */
const portOrTag = anyOf(raw`\d{2,5}(?:[,)]|\?\w{1,32}=)`, raw`[\w.-]{1,128}@sha256:`);

const inBearer = raw`[\w.~+/-]`;

// The tests of a value stop at `=`, `:` and `%`, so that each name in a run of names scans only as far as the next.
const tested = raw`[\w+/.~!@#$^*-]`;
const looksRandom = raw`(?=(?:\d{5,16}:)?${tested}*?${anyOf(mixed, `(?<!${alnum})${alnum}{32}`)})`;
const hasDigit = raw`(?=${tested}*\d)`;

const path = "(?:~|[.][.]?|/(?:etc|home|mnt|opt|root|run|srv|tmp|usr|var|Users))/";
/** An unquoted name with a dot or an underscore in it, and then a parenthesis. */
const call = raw`(?<!["'])[A-Za-z]${alnum}{0,40}[._][\w.]{1,80}\(`;

/**
 * A value that is no variable, mask, path or call: up to the closing quote if it is quoted, or else to the first
 * delimiter.
 */
const value = (charsMin: number): string =>
  raw`(?![$%{<*]|${path}|${call})${anyOf(
    `(?<=["'])${atLeast(charsMin, raw`[!#-&(-Z^_a-~]`)}`,
    raw`[\w+/.~!@#$%^*=:?-]{${charsMin - 1}}[\w+/.~!@#$%^*=:?-]*[\w+/~!@#$%^*=-]`,
  )}`;

/** The kind of a secret that has no shape of its own, and is known only by its name. */
export const namedSecretKind = "named_secret";

const named = (prefixes: string[], restOfName: string): Rule =>
  after(namedSecretKind, prefixes, restOfName + assigned, looksRandom + value(20));

const contextRules: Rule[] = [
  after("aws_secret_key", spellings("secret"), thenWords("access", "key") + assigned, atLeast(40, base64)),
  after(
    "aws_session_token",
    [...spellings("session"), ...spellings("security")],
    thenWords("token") + assigned,
    "[A-Za-z0-9+/%]{100}[A-Za-z0-9+/%=]*",
  ),
  after("azure_key", ["AccountKey=", "AccessKey="], "", `${base64}{40}[A-Za-z0-9+/=]*`),
  after("azure_key", ["?sig=", "&sig="], "", raw`${atLeast(42, "[A-Za-z0-9+/%]")}(?:=|(?<=%3[Dd]))`),
  after(
    "slack_webhook",
    ["hooks.slack.com/"],
    "(?:services|workflows|triggers)/",
    `[A-Z0-9]{8}${atLeast(20, "[A-Za-z0-9/]")}`,
  ),
  after("discord_webhook", ["discord.com/", "discordapp.com/"], raw`api/webhooks/\d+/`, atLeast(60, urlSafe)),
  after(
    "bearer_token",
    spellings("bearer"),
    "(?: +|%20)",
    raw`(?=${inBearer}*\d|[A-Za-z]{32})${inBearer}{19}${inBearer}*[\w~+/-]=*`,
  ),
  after(
    "basic_auth",
    spellings("authorization"),
    `${assigned}${anyOf(...spellings("basic"))} +`,
    `${base64}{8}[A-Za-z0-9+/=]*`,
  ),
  after("basic_auth", [" -u ", " --user "], raw`(?:\\+"(?<!\\\\")|')?[\w.@+-]*:`, looksRandom + value(12)),
  after(
    "url_password",
    ["://"],
    raw`[\w.%+@-]*:(?!${placeholder}|${portOrTag}|\$)`,
    `${inPassword}*(?:${pastAt})?(?=@)`,
  ),
  // A password need not look random, so it is masked only under the names that configuration gives it.
  after(
    namedSecretKind,
    ["PASSWORD", "--password", ";Password"],
    `(?! [^=])${assigned}`,
    hasDigit + value(8),
  ),
  named(
    ["api", "access", "auth", "private", "secret", "refresh", "subscription"].flatMap(spellings),
    anyOf(thenWords("key"), thenWords("token")),
  ),
  // Of the names that end in `token` in mixed or lower case, many are a page's cursor.
  // In an ARN, `secret` follows the account's number, and a name follows it.
  named([...["secret", "password"].flatMap(spellings), "TOKEN", "AUTH"], raw`(?<!\d{12}:secret)`),
  // Docker and npm keep credentials under `auth`, which is also the name of many a folder, image and branch.
  named(["auth", "Auth"], "(?<![/Oo].{4})(?:(?<=--.{4})|(?! [^=]))"),
  named(["token", "Token"], raw`(?:(?<!\w.{5})|(?<=\\[nrt].{5}))`),
];

/** Where two rules match at the same place, the earlier one counts. */
export const builtInRules: readonly Rule[] = [...privateKeyRules, ...tokenRules, ...contextRules];

export const builtInKinds: ReadonlySet<string> = new Set(builtInRules.map(({ kind }) => kind));
