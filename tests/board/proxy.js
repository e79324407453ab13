// nginx with TLS in front of the gateway, set up as docs/board.md says.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { eventually } from "./browser.js";

const { NGINX, SPOOL: folder = "" } = process.env;

/**
 * The same address at the proxy, if NGINX names the program.
 * @param {string} address
 */
export async function throughProxy(address) {
  if (!NGINX) {
    return address;
  }
  const { origin } = new URL(address);
  const spare = createServer().listen(0, "127.0.0.1");
  await once(spare, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (spare.address());
  await once(spare.close(), "close");
  const certify = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem";
  execFileSync("openssl", certify.split(" "), { cwd: folder, stdio: "ignore" });
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`);
  // For root it would look for a group that Debian lacks.
  const user = process.getuid?.() === 0 ? "user root;" : "";
  writeFileSync(
    `${folder}/nginx.conf`,
    `${user} daemon off; master_process off; pid nginx.pid; events {}
    http { access_log off; ${temporary.join(" ")}
      server { listen 127.0.0.1:${port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
        location / { proxy_pass ${origin}; proxy_http_version 1.1; proxy_set_header Host $http_host; } } }`,
  );
  const nginx = spawn(NGINX, ["-p", folder, "-c", "nginx.conf", "-e", "stderr"], { stdio: "inherit" });
  nginx.unref();
  process.on("exit", () => nginx.kill());
  await eventually(() => once(connect(port, "127.0.0.1").end(), "connect"));
  return address.replace(origin, `https://127.0.0.1:${port}`);
}
