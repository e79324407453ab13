// A stand-in for GitHub on loopback: its REST API, laid out as on an Enterprise Server, and git over HTTP.
// Usage: node server.js FOLDER URL, where URL is the address that users know it by.
//
// A token is "token-LOGIN", or "read-LOGIN" if it may only read. Whatever GitHub's description does not
// allow, in a request or in an answer, is printed as a VIOLATION.

const { spawnSync } = require("node:child_process");
const { createHash } = require("node:crypto");
const http = require("node:http");
const { answer, checkRequest } = require("./description.js");
const { Refusal, logs, mayWrite, routes } = require("./api.js");

const [folder] = process.argv.slice(2);

function loginOf(request) {
  const [scheme, value = ""] = (request.headers.authorization ?? "").split(" ");
  const token = scheme === "Basic" ? Buffer.from(value, "base64").toString().split(":")[1] : value;
  const [, kind, login] = /^(token|read)-(\w+)$/.exec(token ?? "") ?? [];
  return { login, readsOnly: kind === "read" };
}

function match(method, path) {
  for (const route of Object.keys(routes)) {
    const found = new RegExp(`^${route.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`).exec(`${method} ${path}`);
    const names = Object.entries(found?.groups ?? {});
    if (found) return [route, Object.fromEntries(names.map(([name, value]) => [name, decodeURIComponent(value)]))];
  }
  throw new Error(`the stand-in lacks ${method} ${path}`);
}

function paged(list, url, headers) {
  const [size, page] = [
    Math.min(100, url.searchParams.get("per_page") ?? 30),
    Number(url.searchParams.get("page") ?? 1),
  ];
  if (list.length > size * page) {
    url.searchParams.set("page", page + 1);
    headers.link = `<${url}>; rel="next"`;
  }
  return list.slice(size * (page - 1), size * page);
}

function api(request, url, bytes) {
  const [route, names] = match(request.method, url.pathname.slice("/api/v3".length));
  const [body, query] = [bytes.length > 0 ? JSON.parse(bytes) : undefined, Object.fromEntries(url.searchParams)];
  checkRequest(route, { ...names, ...query }, body);
  if (!request.headers["user-agent"]) throw new Error(`${route} came with no User-Agent`);
  const { login, readsOnly } = loginOf(request);
  const headers = { "content-type": "application/json; charset=utf-8" };
  let status, fields;
  try {
    if (!login) throw new Refusal(401, "Bad credentials");
    if (readsOnly && request.method !== "GET")
      throw new Refusal(403, "Resource not accessible by personal access token");
    [status, fields] = routes[route]({ ...names, query, body, login });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    [status, fields] = [error.status, { message: error.message }];
  }
  if (status === 302) return [status, { location: `http://127.0.0.1:${server.address().port}/logs/${fields}` }];
  if (Array.isArray(fields) && request.method === "GET") fields = paged(fields, url, headers);
  for (const list of ["statuses", "check_runs"].filter((it) => fields?.[it]))
    fields[list] = paged(fields[list], url, headers);
  const text = JSON.stringify(answer(route, status, fields));
  if (request.method !== "GET" || status !== 200) return [status, headers, text];
  headers.etag = `"${createHash("sha256").update(text).digest("hex")}"`;
  return request.headers["if-none-match"] === headers.etag ? [304, { etag: headers.etag }] : [status, headers, text];
}

function git(request, url, bytes, name) {
  const { login, readsOnly } = loginOf(request);
  if (url.href.includes("git-receive-pack")) {
    if (!login) return [401, { "www-authenticate": 'Basic realm="GitHub"' }];
    if (readsOnly || !mayWrite(name, login))
      return [403, { "content-type": "text/plain" }, `Permission to ${name}.git denied to ${login}.`];
  }
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: folder,
    GIT_HTTP_EXPORT_ALL: "1",
    GIT_PROTOCOL: request.headers["git-protocol"] ?? "",
    HTTP_CONTENT_ENCODING: request.headers["content-encoding"] ?? "",
    CONTENT_TYPE: request.headers["content-type"] ?? "",
    PATH_INFO: url.pathname,
    QUERY_STRING: url.search.slice(1),
    REQUEST_METHOD: request.method,
    REMOTE_USER: login ?? "",
  };
  const { stdout } = spawnSync("git", ["http-backend"], { env, input: bytes });
  const end = stdout.indexOf("\r\n\r\n");
  const { Status = "200", ...headers } = Object.fromEntries(
    stdout
      .subarray(0, end)
      .toString()
      .split("\r\n")
      .map((line) => line.split(": ")),
  );
  return [parseInt(Status), headers, stdout.subarray(end + 4)];
}

function handle(request, bytes) {
  const url = new URL(request.url, process.argv[3]);
  const [, repository] = /^\/([^/]+\/[^/]+)\.git\//.exec(url.pathname) ?? [];
  if (repository) return git(request, url, bytes, repository);
  if (url.pathname.startsWith("/api/v3/")) return api(request, url, bytes);
  if (!url.pathname.startsWith("/logs/")) return [404, {}];
  // GitHub keeps logs with a storage provider.
  if (request.headers.authorization) throw new Error("the token went along with a redirect");
  return [200, { "content-type": "text/plain" }, logs.get(url.pathname.slice("/logs/".length))];
}

const server = http.createServer(async (request, response) => {
  let status, headers, body;
  try {
    [status, headers, body] = handle(request, Buffer.concat(await request.toArray()));
  } catch (error) {
    if (error.code !== "ECONNRESET") console.error(`VIOLATION: ${error.stack}`);
    [status, headers] = [500, {}];
  }
  response.writeHead(status, { ...headers, "x-github-request-id": "0" }).end(body);
});
server.listen(0, "127.0.0.1", () => console.error(`listening on ${server.address().port}`));
