// The part of GitHub that subcrew and its tests use. Each route gives a status, and the fields that mean something.

const { execFileSync, spawnSync } = require("node:child_process");

const [folder, site] = process.argv.slice(2);
const repositories = new Map();
/** Of Actions' jobs, by id. */
const logs = new Map();
let lastId = 1000;

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

function found(it) {
  if (!it) throw new Refusal(404, "Not Found");
  return it;
}

const now = () => new Date().toISOString().replace(/\.\d+/, "");
const directory = (name) => `${folder}/${name}.git`;
const git = (name, ...args) =>
  execFileSync("git", ["--git-dir", directory(name), ...args], { stdio: "pipe" })
    .toString()
    .trim();
const tip = (name, branch) => git(name, "for-each-ref", "--format=%(objectname)", `refs/heads/${branch}`);
const repositoryOf = ({ owner, repo }) => found(repositories.get(`${owner}/${repo}`));
const issueOf = (call) => found(repositoryOf(call).issues[(call.issue_number ?? call.pull_number) - 1]);
const mayWrite = (name, login) => ["admin", "write"].includes(repositories.get(name)?.access.get(login));

function writer(call) {
  if (!mayWrite(repositoryOf(call).name, call.login))
    throw new Refusal(403, "Must have push access to this repository.");
  return repositoryOf(call);
}

function create(login, name, parent) {
  const repository = {
    name: `${login}/${name}`,
    parent,
    access: new Map([[login, "admin"]]),
    issues: [],
    statuses: [],
    checks: [],
  };
  const how = parent ? ["clone", "--bare", directory(parent.name)] : ["init", "--bare", "-b", "main"];
  execFileSync("git", [...how, "-q", directory(repository.name)]);
  repositories.set(repository.name, repository);
  return repository;
}

const brief = (repository) => ({ full_name: repository.name, default_branch: "main" });

function shownRepository(repository, login) {
  const permissions = {
    admin: repository.access.get(login) === "admin",
    pull: true,
    push: mayWrite(repository.name, login),
  };
  return { ...brief(repository), permissions, parent: repository.parent && brief(repository.parent) };
}

function addIssue(call, kind, more) {
  const { name, issues } = repositoryOf(call);
  const [number, { title, body = null }] = [issues.length + 1, call.body];
  const shown = {
    number,
    title,
    body,
    state: "open",
    updated_at: now(),
    user: { login: call.login },
    html_url: `${site}/${name}/${kind}/${number}`,
  };
  issues.push({ shown, labels: [], events: [], comments: [], reviews: [], lines: [], ...more });
  return issues.at(-1);
}

const shownIssue = ({ shown, labels, head }) => ({
  ...shown,
  labels: labels.map((name) => ({ name })),
  pull_request: head && {},
});

function written(call, anchor, more) {
  const id = ++lastId;
  return {
    id,
    body: call.body.body ?? "",
    user: { login: call.login },
    html_url: `${issueOf(call).shown.html_url}#${anchor}${id}`,
    ...more,
  };
}

/** The tree of the pull request's merge, if it has no conflict. */
function mergedTree(name, pull) {
  git(name, "fetch", "-q", directory(pull.head.repository.name), pull.sha);
  const merge = spawnSync("git", ["--git-dir", directory(name), "merge-tree", "--write-tree", pull.base, pull.sha]);
  return merge.status === 0 ? merge.stdout.toString().trim() : undefined;
}

/** As in a list. GitHub closes a pull request whose branch is deleted. */
function listedPull(repository, pull) {
  const sha = pull.shown.state === "open" && tip(pull.head.repository.name, pull.head.branch);
  if (sha) pull.sha = sha;
  else pull.shown.state = "closed";
  const head = { ref: pull.head.branch, sha: pull.sha, repo: brief(pull.head.repository) };
  return { ...pull.shown, draft: pull.draft, head, base: { ref: pull.base, repo: brief(repository) } };
}

function shownPull(repository, pull) {
  const listed = listedPull(repository, pull);
  const key = `${pull.sha} ${tip(repository.name, pull.base)}`;
  // GitHub works this out in the background, so the first look after a change gives null.
  if (pull.known?.key !== key) pull.known = { key, mergeable: null };
  else pull.known.mergeable ??= mergedTree(repository.name, pull) !== undefined;
  return { ...listed, merged: pull.merged ?? false, mergeable: pull.known.mergeable };
}

const pulls = (repository) => repository.issues.filter((it) => it.head);
const label = (pull) => `${pull.head.repository.name.split("/")[0]}:${pull.head.branch}`;
const R = "/repos/{owner}/{repo}";

const routes = {
  "GET /user": ({ login }) => [200, { login }],
  "POST /user/repos": ({ login, body }) => [201, shownRepository(create(login, body.name), login)],
  [`GET ${R}`]: (call) => [200, shownRepository(repositoryOf(call), call.login)],
  [`POST ${R}/forks`]: (call) => [202, shownRepository(create(call.login, call.repo, repositoryOf(call)), call.login)],
  [`PUT ${R}/collaborators/{username}`]: (call) => {
    writer(call).access.set(
      call.username,
      { pull: "read", push: "write" }[call.body.permission] ?? call.body.permission,
    );
    return [204];
  },
  [`GET ${R}/collaborators/{username}/permission`]: (call) => {
    const permission = writer(call).access.get(call.username) ?? "read";
    return [200, { permission, role_name: permission, user: { login: call.username } }];
  },

  [`POST ${R}/issues`]: (call) => [201, shownIssue(addIssue(call, "issues"))],
  [`GET ${R}/issues`]: (call) => {
    const isWanted = (it) => it.shown.state === call.query.state && it.labels.includes(call.query.labels);
    return [200, repositoryOf(call).issues.filter(isWanted).map(shownIssue).reverse()];
  },
  [`GET ${R}/issues/{issue_number}`]: (call) => [200, shownIssue(issueOf(call))],
  [`PATCH ${R}/issues/{issue_number}`]: (call) => {
    Object.assign(issueOf(call).shown, call.body, { updated_at: now() });
    return [200, shownIssue(issueOf(call))];
  },
  [`POST ${R}/labels`]: (call) => [201, writer(call) && call.body],
  [`POST ${R}/issues/{issue_number}/labels`]: (call) => {
    for (const name of writer(call) && call.body.labels) {
      issueOf(call).labels.push(name);
      issueOf(call).events.push({
        id: ++lastId,
        event: "labeled",
        actor: { login: call.login },
        label: { name },
        created_at: now(),
      });
    }
    return [200, shownIssue(issueOf(call)).labels];
  },
  [`GET ${R}/issues/{issue_number}/events`]: (call) => [200, issueOf(call).events],
  [`GET ${R}/issues/{issue_number}/comments`]: (call) => [200, issueOf(call).comments],
  [`POST ${R}/issues/{issue_number}/comments`]: (call) => {
    issueOf(call).comments.push(written(call, "issuecomment-", { updated_at: now() }));
    return [201, issueOf(call).comments.at(-1)];
  },
  [`PATCH ${R}/issues/comments/{comment_id}`]: (call) => {
    const comments = repositoryOf(call).issues.flatMap((it) => it.comments);
    const comment = found(comments.find((it) => it.id === Number(call.comment_id)));
    return [200, Object.assign(comment, call.body, { updated_at: now() })];
  },

  [`GET ${R}/pulls`]: (call) => {
    const { head, state } = call.query;
    const listed = pulls(repositoryOf(call)).filter((it) => !head || label(it) === head);
    return [
      200,
      listed.map((it) => listedPull(repositoryOf(call), it)).filter((it) => state === "all" || it.state === "open"),
    ];
  },
  [`POST ${R}/pulls`]: (call) => {
    const [branch, owner = call.owner] = call.body.head.split(":").reverse();
    const [base, repository] = [repositoryOf(call), repositories.get(`${owner}/${call.repo}`)];
    const isOpen = pulls(base).some((it) => it.shown.state === "open" && label(it) === `${owner}:${branch}`);
    if (!repository || !tip(repository.name, branch) || !tip(base.name, call.body.base) || isOpen) {
      throw new Refusal(422, "Validation Failed");
    }
    const pull = addIssue(call, "pull", { head: { repository, branch }, base: call.body.base, draft: call.body.draft });
    return [201, shownPull(base, pull)];
  },
  [`GET ${R}/pulls/{pull_number}`]: (call) => [200, shownPull(repositoryOf(call), issueOf(call))],
  [`PATCH ${R}/pulls/{pull_number}`]: (call) => {
    const { base = issueOf(call).base, ...shown } = call.body;
    Object.assign(Object.assign(issueOf(call), { base }).shown, shown);
    return [200, shownPull(repositoryOf(call), issueOf(call))];
  },
  [`PUT ${R}/pulls/{pull_number}/merge`]: (call) => {
    const [{ name }, pull] = [writer(call), issueOf(call)];
    const tree = listedPull(writer(call), pull).state === "open" && mergedTree(name, pull);
    if (!tree) throw new Refusal(405, "Pull Request is not mergeable");
    const who = ["-c", `user.name=${call.login}`, "-c", `user.email=${call.login}@example.com`];
    const sha = git(name, ...who, "commit-tree", tree, "-p", pull.base, "-p", pull.sha, "-m", "Merge");
    git(name, "update-ref", `refs/heads/${pull.base}`, sha);
    [pull.merged, pull.shown.state] = [true, "closed"];
    return [200, { sha, merged: true }];
  },
  [`GET ${R}/pulls/{pull_number}/reviews`]: (call) => [200, issueOf(call).reviews],
  [`POST ${R}/pulls/{pull_number}/reviews`]: (call) => {
    const states = { APPROVE: "APPROVED", COMMENT: "COMMENTED", REQUEST_CHANGES: "CHANGES_REQUESTED" };
    const review = written(call, "pullrequestreview-", { state: states[call.body.event] ?? "PENDING" });
    issueOf(call).reviews.push(review);
    for (const comment of call.body.comments ?? []) {
      issueOf(call).lines.push(written(call, "discussion_r", { ...comment, pull_request_review_id: review.id }));
    }
    return [200, review];
  },
  [`GET ${R}/pulls/{pull_number}/comments`]: (call) => [200, issueOf(call).lines],
  [`POST ${R}/pulls/{pull_number}/comments/{comment_id}/replies`]: (call) => {
    const { lines, reviews } = issueOf(call);
    const first = found(lines.find((it) => it.id === Number(call.comment_id) && !it.in_reply_to_id));
    reviews.push(written(call, "pullrequestreview-", { state: "COMMENTED", body: "" }));
    lines.push(
      written(call, "discussion_r", {
        path: first.path,
        in_reply_to_id: first.id,
        pull_request_review_id: reviews.at(-1).id,
      }),
    );
    return [201, lines.at(-1)];
  },

  [`POST ${R}/statuses/{sha}`]: (call) => {
    writer(call).statuses.unshift([call.sha, { id: ++lastId, ...call.body }]);
    return [201, writer(call).statuses[0][1]];
  },
  [`GET ${R}/commits/{ref}/status`]: (call) => {
    const all = repositoryOf(call)
      .statuses.filter(([sha]) => sha === call.ref)
      .map(([, status]) => status);
    return [200, { statuses: all.filter((it) => it === all.find(({ context }) => context === it.context)) }];
  },
  // It stands for a job of Actions, whose log is the output's text.
  [`POST ${R}/check-runs`]: (call) => {
    const { output, ...fields } = call.body;
    writer(call).checks.push({ id: ++lastId, ...fields, app: { slug: "github-actions" } });
    logs.set(String(lastId), output.text);
    return [201, writer(call).checks.at(-1)];
  },
  [`GET ${R}/commits/{ref}/check-runs`]: (call) => [
    200,
    { check_runs: repositoryOf(call).checks.filter((it) => it.head_sha === call.ref) },
  ],
  [`GET ${R}/actions/jobs/{job_id}/logs`]: (call) => [302, call.job_id],
};

module.exports = { Refusal, logs, mayWrite, routes };
