import assert from "node:assert/strict";
import { test } from "node:test";
import { HEIGHT, WIDTH, layOut, longestChain, reduce } from "../../services/web/page/layout.js";

test("an edge that others imply is left out", () => {
  assert.deepEqual(reduce([[1, 2, 3], [], [1], [2]]), [[3], [], [1], [2]]);
});

test("the longest chain is by weight", () => {
  const blockers = [[], [0], [1], [], [2, 3]];
  assert.deepEqual(longestChain(blockers, [1, 1, 1, 1, 1]), [0, 1, 2, 4]);
  assert.deepEqual(longestChain(blockers, [1, 1, 1, 9, 1]), [3, 4]);
});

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
