import assert from "node:assert/strict";
import { test } from "node:test";
import { HEIGHT, WIDTH, layOut } from "../../services/web/page/layout.js";

test("no nodes overlap, and each is right of its blockers", () => {
  const earlier = (/** @type {number} */ node) => [...new Set([7, 31].map((n) => (n * n * 977) % node))];
  const blockers = Array.from({ length: 300 }, (_, node) => (node % 9 ? earlier(node) : []));
  const { corners, width, height } = layOut(blockers);
  corners.forEach(({ x, y }, node) => {
    assert.ok(x >= 0 && y >= 0 && x + WIDTH <= width && y + HEIGHT <= height);
    assert.ok(blockers[node].every((blocker) => corners[blocker].x + WIDTH < x));
    assert.ok(corners.slice(0, node).every((other) => other.x !== x || Math.abs(other.y - y) > HEIGHT));
  });
});
