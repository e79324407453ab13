version: v2
lint:
  use: [STANDARD]
breaking:
  # Names count as well as numbers, because `events --json` shows them.
  use: [PACKAGE]
