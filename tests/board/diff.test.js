import assert from "node:assert/strict";
import { test } from "node:test";
import { locate, readDiff } from "../../services/web/page/diff.js";

const files = readDiff(String.raw`diff --git a/a b.py b/a b.py
--- a/a b.py
+++ b/a b.py
@@ -9,3 +9,3 @@ def f():
 same
--- a comment
+++ a counter
 last
\ No newline at end of file
diff --git a/b.py "b/lib/\303\251\"b.py"
similarity index 100%
rename from b.py
rename to "lib/\303\251\"b.py"
diff --git a/gone.py b/gone.py
deleted file mode 100644
--- a/gone.py
+++ /dev/null
@@ -1,2 +0,0 @@
-one
-two
diff --git a/a.png b/a.png
new file mode 100644
Binary files /dev/null and b/a.png differ
`);

test("files have their names, and lines their numbers", () => {
  assert.deepEqual(
    files.map(({ path, note }) => `${path}: ${note}`),
    ["a b.py: ", 'lib/é"b.py: from b.py', "gone.py: deleted file", "a.png: new file, binary"],
  );
  assert.deepEqual(files[0].lines.slice(2, 5), [
    { kind: "removed", text: "-- a comment", before: 10 },
    { kind: "added", text: "++ a counter", after: 10 },
    { kind: "same", text: "last", before: 11, after: 11 },
  ]);
});

test("a finding goes to its line, else to its file, else nowhere", () => {
  const place = (/** @type {string} */ text) => {
    const { file, line } = locate(text, files);
    return `${file?.path} ${line?.text}`;
  };
  assert.equal(place("./a b.py:10 wrong"), "a b.py ++ a counter");
  assert.equal(place("since 12:30, (a b.py:9-40) is wrong"), "a b.py last");
  assert.equal(place("**HIGH** `a b.py`:10 wrong"), "a b.py ++ a counter");
  assert.equal(place("gone.py:2 is needed"), "gone.py two");
  assert.equal(place("a b.py:1 is far above"), "a b.py undefined");
  assert.equal(place("lib/gone.py:2 is another file"), "undefined undefined");
});
