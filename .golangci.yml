version: "2"
run:
  build-tags: [kafka, shared, hadoop, browser, examples, deploy, root]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, forbidigo, gochecknoglobals, gochecknoinits, gocognit, misspell, nilerr, nolintlint, revive, unconvert, unparam]
  settings:
    depguard:
      rules:
        pure-scheduler:
          files: ["**/scheduler/**", "!$test"]
          list-mode: strict
          allow:
            - bytes$
            - cmp$
            - container/heap$
            - encoding/binary$
            - errors$
            - fmt$
            - iter$
            - maps$
            - math$
            - math/big$
            - math/bits$
            - slices$
            - sort$
            - strconv$
            - strings$
            - github.com/cespare/xxhash/v2
            - example.com/allot/schemas
            - example.com/allot/scheduler/
    forbidigo:
      forbid:
        - pattern: ^time\.Sleep$
          msg: wait for the event itself
    gocognit:
      min-complexity: 30
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
