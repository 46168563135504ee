/**
 * The built-in shapes. The Python SDK holds the same expressions, so they use only syntax that both
 * languages read alike. Each takes linear time: a repeat has a bound, or ends its expression, or can
 * start only once in a run of its characters.
 */
export interface Rule {
  kind: string;
  /** Matches somewhere in any JSON text that holds this secret, unless letters or slashes are escaped. */
  hint: string;
  /** What is masked: the group named `secret`, or else the whole match. */
  pattern: string;
  /** Whether a match may turn up by chance inside base64 data, where it is left alone. */
  chance?: boolean;
}

const raw = String.raw;

/** Not in the middle of a word, though perhaps after a diff's minus, a URL escape or a terminal colour. */
const start = raw`(?:(?<!\w)(?<![\w-]-)|(?<=%[0-9A-Fa-f]{2})|(?<=[;:]\d\d\dm)|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)|(?<=\[[mK]))`;
const assigned = raw`["']?\]?[ \t]{0,20}(?:=>|:=|[:=> ]|,(?= ?["']))[ \t]{0,8}["'\x60]?`;
const base64 = "[A-Za-z0-9+/]";

const token = (kind: string, hint: string, rest: string): Rule => ({
  kind,
  hint,
  pattern: start + hint + rest,
});

const keyLabel = "[A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----";
const inKey = raw`(?:(?!-----)[\s\S])`;
export const keyHeader = `-----BEGIN ${keyLabel}`;

/** The file name that grep puts before a line. */
export const grepPath = raw`[\w./@~-]{1,200}[:-]`;

// Code that only names the header is not a key: key material has to follow.
const wholeKey = raw`(?=\s{0,20}${base64}{8}|${inKey}{0,200}?${base64}{40})${inKey}{8,20000}-----END ${keyLabel}`;
// Past a file name or a quote, a shorter run could well be an identifier.
const markedLine = raw`(?:(?:[^A-Za-z]{0,8}\n)?${grepPath}[^A-Za-z\n]{0,24}|[^A-Za-z]{1,40})${base64}{40}`;
const plainLine = `[^A-Za-z"']{1,16}${base64}{16}`;
const cutKey = `${inKey}{0,200}?${base64}{40}[A-Za-z0-9+/=]*(?:(?:${markedLine}|${plainLine})[A-Za-z0-9+/=]*){0,400}`;

const inPassword = raw`[\w.~%!$&*+=^#:;?(),-]`;
/** A password runs to the authority's last `@`. One in the query is not the authority's. */
const pastAt = raw`@(?:(?!\?\w{1,32}=)${inPassword}|@){0,256}`;
const placeholder = raw`(?:pass(?:word|wd)?|PASS(?:WORD)?|pwd|secret|token|TOKEN|x+|\*+|\.+|%\(\w{1,40}\)s|${inPassword}{0,2})(?!${pastAt}@)@`;
const portInProse = raw`\d{2,5}[,)]`;

export const builtInRules: readonly Rule[] = [
  { kind: "private_key", hint: "PRIVATE KEY", pattern: `${keyHeader}(?:${wholeKey}|${cutKey})` },
  // A PEM file in base64, as in a kubeconfig: PKCS 8, RSA, EC and OpenSSH.
  token(
    "private_key",
    "LS0tLS1CRUdJTiB",
    "(?:QUklWQVRFIEtFWS0t|SU0EgUFJJVkFURSBL|FQyBQUklWQVRFIEtF|PUEVOU1NIIFBSSVZB)[A-Za-z0-9+/=]+",
  ),
  token("private_key", "AGE-SECRET-KEY-1", "[A-Z0-9]{58}"),
  { ...token("aws_access_key", "A[KS]IA", "[A-Z0-9]{16}(?![A-Za-z0-9])"), chance: true },
  {
    kind: "aws_secret_key",
    hint: "ecret_?[Aa]ccess_?[Kk]ey|SECRET_ACCESS_KEY",
    pattern: `(?:ecret_?[Aa]ccess_?[Kk]ey|SECRET_ACCESS_KEY)${assigned}(?<secret>${base64}{40})(?!${base64})`,
  },
  {
    kind: "aws_session_token",
    hint: "ession_?[Tt]oken|SESSION_TOKEN|Security-Token",
    pattern: `(?:ession_?[Tt]oken|SESSION_TOKEN|Security-Token)${assigned}(?<secret>[A-Za-z0-9+/%]{100}[A-Za-z0-9+/%=]*)`,
  },
  {
    kind: "azure_key",
    hint: "AccountKey=|SharedAccessKey=",
    pattern: `(?:AccountKey|SharedAccessKey)=(?<secret>${base64}{40}[A-Za-z0-9+/=]*)`,
  },
  { ...token("google_api_key", "AIza", raw`[\w-]{35}(?![\w-])`), chance: true },
  token("google_oauth", raw`(?:ya29\.|GOCSPX-)`, raw`[\w.-]{27}[\w-]+(?:\.[\w-]+){0,4}`),
  token("github_token", "gh[pousr]_", "[A-Za-z0-9]{35}[A-Za-z0-9]+"),
  token("github_token", "github_pat_", raw`\w{35}\w+`),
  token("gitlab_token", "gl(?:pat|rt|dt|ptt)-", raw`[\w-]{19}[\w-]+(?:\.[\w-]+){0,2}`),
  token("slack_token", "(?:xox[abeprs]|xapp)-", raw`\d[A-Za-z0-9-]{9}[A-Za-z0-9-]+`),
  {
    kind: "slack_webhook",
    hint: raw`hooks\.slack\.com`,
    pattern: raw`hooks\.slack\.com/(?:services|workflows|triggers)/(?<secret>[A-Z0-9]{8}[A-Za-z0-9/]{20}[A-Za-z0-9/]*)`,
  },
  token("stripe_key", "(?:[sr]k_live|[sr]k_test|whsec)_", "[A-Za-z0-9]{19}[A-Za-z0-9]+"),
  token("anthropic_key", "sk-ant-", raw`[a-z]{2,8}\d\d-[\w-]{19}[\w-]+`),
  token("openai_key", "sk-(?:proj|svcacct|admin)-", raw`[\w-]{19}[\w-]+`),
  // DeepSeek, OpenRouter, older OpenAI keys and many others share this prefix.
  token("api_key", "sk-(?:or-v1-)?[A-Za-z0-9]{20}", "[A-Za-z0-9]*"),
  token("api_key", "(?:gsk_|xai-|pplx-)[A-Za-z0-9]{40}", "[A-Za-z0-9]*"),
  token("huggingface_token", "hf_[A-Za-z0-9]{34}", "[A-Za-z0-9]*"),
  token("npm_token", "npm_[A-Za-z0-9]{36}", "[A-Za-z0-9]*"),
  token("pypi_token", "pypi-AgE", raw`[\w-]{49}[\w-]+`),
  token("sendgrid_key", raw`SG\.[\w-]{22}`, raw`\.[\w-]{43}`),
  token("vault_token", raw`hv[sb]\.[\w-]{24}`, raw`[\w-]*`),
  token("trajectory_key", "traj_", "[0-9a-f]{16}_[0-9a-f]{48}"),
  token("jwt", "eyJ", raw`[\w-]+\.eyJ[\w-]+\.[\w-]{15}[\w-]+`),
  {
    kind: "bearer_token",
    hint: "earer [^ ]{20}",
    pattern: raw`[Bb]earer (?<secret>(?=[\w.~+/-]{0,64}\d)[\w.~+/-]{19}[\w.~+/-]*[\w~+/-]={0,2})`,
  },
  {
    kind: "basic_auth",
    hint: "Basic [^ ]{8}",
    pattern: `[Aa]uthorization${assigned}Basic (?<secret>${base64}{8}[A-Za-z0-9+/=]*)`,
  },
  {
    kind: "url_password",
    hint: raw`://[\w.%+-]{0,64}:[^ /@]{0,256}@`,
    pattern: raw`://[\w.%+-]{0,64}:(?!${placeholder}|${portInProse}|\$)(?<secret>${inPassword}{0,256}(?:${pastAt})?)@`,
  },
];
