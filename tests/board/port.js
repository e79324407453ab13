// While local mode is down, another program listens on its port.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { open, scenario, shows, subcrew } from "./browser.js";

await scenario(async () => {
  const address = subcrew("board");
  const { port, searchParams } = new URL(address);
  const token = String(searchParams.get("token"));
  const page = await open(address);
  await shows(page, "h2", "No runs yet");
  await page.waitForFunction(() => Object.keys(localStorage).some((key) => key.startsWith("seal")));

  subcrew("down");
  /** @type {string[]} */
  const heard = [];
  const other = createServer((request, response) => {
    heard.push(JSON.stringify([request.url, request.headers]));
    response.end("Another program");
  });
  await once(other.listen(Number(port), "127.0.0.1").unref(), "listening");
  await shows(page, "h2", "This address does not open the board");
  assert.ok(heard.length > 0);
  assert.ok(!heard.join().includes(token));
  assert.ok(!(await page.evaluate(() => JSON.stringify(localStorage))).includes(token));

  await shows(await open(subcrew("board")), "h2", "No runs yet");
});
