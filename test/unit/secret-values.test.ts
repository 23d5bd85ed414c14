import assert from "node:assert/strict";
import { isTokenVariable, secretValuesIn } from "../../extension/workspace/secrets.ts";

const KEY_LINES = [
  "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj",
  "MzEfYyjiWA4R4/M2bS1GB4t7NXp98C3SC6dV==",
];
const pem = (kind: string) =>
  [`-----BEGIN ${kind}-----`, ...KEY_LINES, `-----END ${kind}-----`, ""].join("\n");

const FILES: [path: string, text: string, secrets: string[]][] = [
  [".env", "NODE_ENV=development\nPORT=3000\nDEBUG=true\nHOST=localhost\nPOSTGRES_PASSWORD=postgres\n", []],
  [".env", "AWS_REGION=us-east-1\nMODEL=gpt-4o-mini\nAPI_KEY=your-key-here\nSSH_KEY=~/.ssh/id\nTOKEN=\n", []],
  [
    ".env",
    "DB_USER=shopfront\nDB_PASSWORD=shopfront\nAUTH_URL=https://example.com/a\n# Token: ask the team\n",
    [],
  ],
  [".env", "KEY=hunter2-value\nexport DB_PASS='two words' # old\n", ["hunter2-value", "two words"]],
  [
    ".env",
    '# API_TOKEN=retired-1\nSECRET = "a#b=c d1"\nPW=abc#def1 # note\n',
    ["retired-1", "a#b=c d1", "abc#def1"],
  ],
  [
    ".env",
    "STRIPE=9f8a7b6c5d4e3f2a1b0c\nDB=postgres://app:p%40ss-w0rd@db/app\n",
    ["9f8a7b6c5d4e3f2a1b0c", "p%40ss-w0rd", "p@ss-w0rd"],
  ],
  [".env", "DB=Server=db;Password=s3cr3t-pass;Port=1\n", ["s3cr3t-pass"]],
  [".env", `SIGNING="${pem("PRIVATE KEY")}"\n`, KEY_LINES],
  ["secrets.yaml", "env: production\ndb:\n  host: db-1.internal\n  password: s3cr3t-pass\n", ["s3cr3t-pass"]],
  [
    "secrets.yaml",
    "mail: m41l-pass\ntokens:\n  - first-one\n  - 'second-one'\nkey: |\n  in-a-block\n",
    ["m41l-pass", "first-one", "second-one", "in-a-block"],
  ],
  ["secrets.yaml", "db: { user: app, password: s3cr3t-pass }\n", ["s3cr3t-pass"]],
  [
    "secrets.json",
    '{"user":"app","password":"a\\"b-1234","db":{"token":"t0ken-two"}}',
    ['a\\"b-1234', 'a"b-1234', "t0ken-two"],
  ],
  [
    "service-account.json",
    JSON.stringify({ type: "service_account", private_key: pem("PRIVATE KEY") }, null, 2),
    KEY_LINES,
  ],
  [
    "secrets.toml",
    '[db-main]\npassword = "s3cr3t-pass"\nkeys = ["first-one", "second-one"]\n',
    ["s3cr3t-pass", "first-one", "second-one"],
  ],
  ["credentials", "[default]\naws_secret_access_key = wJalr/K7MDENG+bPx ; mine\n", ["wJalr/K7MDENG+bPx"]],
  [
    ".netrc",
    "machine a.example login me password s3cr3t-pass\nmachine b\n  password other-pass\n",
    ["s3cr3t-pass", "other-pass"],
  ],
  [
    ".npmrc",
    "registry=https://registry.npmjs.org/\nsave-exact=true\n//a.example/:_authToken=${NPM_TOKEN}\n",
    [],
  ],
  [".npmrc", "//a.example/:_authToken=npm-t0ken\n_auth=bWU6cGFzcw==\n", ["npm-t0ken", "bWU6cGFzcw=="]],
  [".pgpass", "db:5432:*:app:s3cr3t-pass\n", ["s3cr3t-pass"]],
  [
    ".git/config",
    '[remote "origin"]\n\turl = git@a.example:me/r.git\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n',
    [],
  ],
  [".git/config", '[remote "origin"]\n\turl = https://me:s3cr3t-pass@a.example/r.git\n', ["s3cr3t-pass"]],
  [".git-credentials", "https://me:s3cr3t-pass@a.example\n", ["s3cr3t-pass"]],
  [
    ".env",
    "AUTH_DRIVER=database\nKEY=needle\nSORT_KEY=created_at\nTOKEN=$OTHER_ONE\nDB_PASS=sesame\nPW=$uperSecret\n",
    ["sesame", "$uperSecret"],
  ],
  ["secrets.yaml", "```yaml\npassword: s3cr3t-pass\n```\n", ["s3cr3t-pass"]],
  [".git/config", "[user]\n\tsigningkey = 3AA5C34371567BD2\n", []],
  [".envrc", "export TOKEN=t0ken-one\nlayout python\ndotenv\n", ["t0ken-one"]],
  ["id_rsa", pem("OPENSSH PRIVATE KEY"), KEY_LINES],
  ["ca.pem", pem("CERTIFICATE"), []],
  ["master.key", "hunter2-value\n", ["hunter2-value"]],
];

const SAVED_AS: Record<string, (text: string) => string> = {
  LF: (text) => text,
  "CRLF and a byte order mark": (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`,
  "UTF-16": (text) => Buffer.from(`\ufeff${text}`, "utf16le").toString(),
};

describe("the secrets in a file", () => {
  for (const [form, save] of Object.entries(SAVED_AS))
    it(`are told from its settings, when it is saved with ${form}`, () => {
      const found = FILES.map(([path, text]) => [path, text, secretValuesIn(path, save(text))]);
      assert.deepEqual(found, FILES);
    });
});

describe("token variables", () => {
  const tokensAmong = (variables: string[]) =>
    variables.filter((each) => isTokenVariable(each.replace(/=.*/, ""), each.replace(/^\w+=/, "")));

  it("are known by their names or their values", () => {
    const tokens = [
      ...[
        "HF_TOKEN=abc",
        "OPENAI_API_KEY=abc",
        "AWS_SECRET_ACCESS_KEY=abc",
        "PGPASSWORD=postgres",
        "MYSQL_PWD=abc",
      ],
      ...["DATABASE_URL=postgres://me:pw@db/app", "GH=ghp_0123456789abcdefghij", "npm_config__authToken=abc"],
    ];
    assert.deepEqual(tokensAmong(tokens), tokens);
  });

  it("leave out ordinary settings", () => {
    const settings = [
      ...[
        "PATH=/bin",
        "PWD=/a",
        "OLDPWD=/a",
        "TOKENIZERS_PARALLELISM=false",
        "SSH_AUTH_SOCK=/a",
        "XAUTHORITY=/a",
      ],
      ...[
        "GIT_AUTHOR_NAME=me",
        "MAX_TOKENS=100000",
        "HF_TOKEN_PATH=/a",
        "GIT_CONFIG_KEY_0=user.name",
        "KEYMAP=us",
      ],
      ...["HTTP_PROXY=http://proxy:8080", "GITHUB_SHA=9f8a7b6c5d4e3f2a1b0c", "PASSWORD_STORE_DIR=/a"],
    ];
    assert.deepEqual(tokensAmong(settings), []);
  });
});
