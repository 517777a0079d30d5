version: "2"
run:
  build-tags: [kafka, shared, hadoop, browser, examples, deploy, root, nats, soak]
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
            - container/list$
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
            - example.com/allot/internal/grants$
            - example.com/allot/internal/wire$
        # A room may import the ledger, the helper packages, and those of the rooms after it here that its own rule names.
        # An entry without $ is a prefix, so the helper package ordered has to be allowed by name too.
        report:
          files: ["**/scheduler/internal/report/**", "!$test"]
          list-mode: lax
          allow:
            - example.com/allot/scheduler/internal/names$
            - example.com/allot/scheduler/internal/gpus$
            - example.com/allot/scheduler/internal/admit$
            - example.com/allot/scheduler/internal/order$
            - example.com/allot/scheduler/internal/fit$
            - example.com/allot/scheduler/internal/forecast$
            - example.com/allot/scheduler/internal/fair$
          deny: &rooms
            - {pkg: example.com/allot/scheduler/internal/report, desc: &down "imports point down the list in .golangci.yml"}
            - {pkg: example.com/allot/scheduler/internal/demand, desc: *down}
            - {pkg: example.com/allot/scheduler/internal/outlook, desc: *down}
            - {pkg: example.com/allot/scheduler/internal/preempt, desc: *down}
            - {pkg: example.com/allot/scheduler/internal/place, desc: *down}
            - {pkg: example.com/allot/scheduler/internal/intake, desc: *down}
            - {pkg: example.com/allot/scheduler/internal/routed, desc: *down}
            - {pkg: example.com/allot/scheduler/internal/depend, desc: *down}
            - {pkg: example.com/allot/scheduler/internal/health, desc: *down}
            - {pkg: example.com/allot/scheduler/internal/admit, desc: *down}
            - {pkg: example.com/allot/scheduler/internal/lifecycle, desc: *down}
            - {pkg: example.com/allot/scheduler/internal/release, desc: *down}
            - {pkg: example.com/allot/scheduler/internal/order, desc: *down}
            - {pkg: example.com/allot/scheduler/internal/fit, desc: *down}
            - {pkg: example.com/allot/scheduler/internal/forecast, desc: *down}
            - {pkg: example.com/allot/scheduler/internal/fair, desc: *down}
            - {pkg: example.com/allot/scheduler/internal/gpus, desc: *down}
            - {pkg: example.com/allot/scheduler/internal/names, desc: *down}
        demand:
          files: ["**/scheduler/internal/demand/**", "!$test"]
          list-mode: lax
          allow:
            - example.com/allot/scheduler/internal/admit$
            - example.com/allot/scheduler/internal/fit$
            - example.com/allot/scheduler/internal/fair$
          deny: *rooms
        outlook:
          files: ["**/scheduler/internal/outlook/**", "!$test"]
          list-mode: lax
          deny: *rooms
        preempt:
          files: ["**/scheduler/internal/preempt/**", "!$test"]
          list-mode: lax
          allow:
            - example.com/allot/scheduler/internal/gpus$
            - example.com/allot/scheduler/internal/place$
            - example.com/allot/scheduler/internal/release$
            - example.com/allot/scheduler/internal/order$
            - example.com/allot/scheduler/internal/fit$
            - example.com/allot/scheduler/internal/fair$
          deny: *rooms
        place:
          files: ["**/scheduler/internal/place/**", "!$test"]
          list-mode: lax
          allow:
            - example.com/allot/scheduler/internal/gpus$
            - example.com/allot/scheduler/internal/admit$
            - example.com/allot/scheduler/internal/release$
            - example.com/allot/scheduler/internal/order$
            - example.com/allot/scheduler/internal/fit$
            - example.com/allot/scheduler/internal/forecast$
            - example.com/allot/scheduler/internal/fair$
          deny: *rooms
        intake:
          files: ["**/scheduler/internal/intake/**", "!$test"]
          list-mode: lax
          allow:
            - example.com/allot/scheduler/internal/depend$
            - example.com/allot/scheduler/internal/names$
            - example.com/allot/scheduler/internal/lifecycle$
            - example.com/allot/scheduler/internal/fair$
          deny: *rooms
        routed:
          files: ["**/scheduler/internal/routed/**", "!$test"]
          list-mode: lax
          deny: *rooms
        depend:
          files: ["**/scheduler/internal/depend/**", "!$test"]
          list-mode: lax
          allow:
            - example.com/allot/scheduler/internal/names$
          deny: *rooms
        health:
          files: ["**/scheduler/internal/health/**", "!$test"]
          list-mode: lax
          allow:
            - example.com/allot/scheduler/internal/lifecycle$
            - example.com/allot/scheduler/internal/release$
          deny: *rooms
        admit:
          files: ["**/scheduler/internal/admit/**", "!$test"]
          list-mode: lax
          allow:
            - example.com/allot/scheduler/internal/release$
            - example.com/allot/scheduler/internal/order$
            - example.com/allot/scheduler/internal/fit$
            - example.com/allot/scheduler/internal/fair$
          deny: *rooms
        lifecycle:
          files: ["**/scheduler/internal/lifecycle/**", "!$test"]
          list-mode: lax
          allow:
            - example.com/allot/scheduler/internal/release$
          deny: *rooms
        release:
          files: ["**/scheduler/internal/release/**", "!$test"]
          list-mode: lax
          deny: *rooms
        order:
          files: ["**/scheduler/internal/order/**", "!$test"]
          list-mode: lax
          allow:
            - example.com/allot/scheduler/internal/fair$
            - example.com/allot/scheduler/internal/ordered$
          deny: *rooms
        fit:
          files: ["**/scheduler/internal/fit/**", "!$test"]
          list-mode: lax
          allow:
            - example.com/allot/scheduler/internal/gpus$
          deny: *rooms
        forecast:
          files: ["**/scheduler/internal/forecast/**", "!$test"]
          list-mode: lax
          allow:
            - example.com/allot/scheduler/internal/gpus$
          deny: *rooms
        fair-gpus-names-and-prefetch:
          files: ["**/scheduler/internal/{fair,gpus,names,prefetch}/**", "!$test"]
          list-mode: lax
          deny: *rooms
        # The ledger and the helper packages import only helper packages. A new room counts as one until it has a rule.
        below-the-rooms:
          files:
            - "**/scheduler/internal/**"
            - "!**/scheduler/internal/{audit,report,demand,outlook,preempt,place,intake,routed,depend,health,admit,lifecycle,release,order,fit,forecast,fair,gpus,names,prefetch}/**"
            - "!$test"
          list-mode: lax
          allow:
            - example.com/allot/scheduler/internal/btree$
            - example.com/allot/scheduler/internal/devices$
            - example.com/allot/scheduler/internal/faults$
            - example.com/allot/scheduler/internal/gate$
            - example.com/allot/scheduler/internal/hashed$
            - example.com/allot/scheduler/internal/history$
            - example.com/allot/scheduler/internal/limits$
            - example.com/allot/scheduler/internal/names$
            - example.com/allot/scheduler/internal/ordered$
            - example.com/allot/scheduler/internal/output$
            - example.com/allot/scheduler/internal/ports$
            - example.com/allot/scheduler/internal/recent$
            - example.com/allot/scheduler/internal/resource$
            - example.com/allot/scheduler/internal/router$
            - example.com/allot/scheduler/internal/rows$
            - example.com/allot/scheduler/internal/settings$
            - example.com/allot/scheduler/internal/shard$
            - example.com/allot/scheduler/internal/share$
            - example.com/allot/scheduler/internal/terms$
            - example.com/allot/scheduler/internal/timer$
            - example.com/allot/scheduler/internal/usage$
          deny:
            - {pkg: example.com/allot/scheduler/internal/, desc: *down}
        # The benchmarks check their runs with the test kit, and are not part of the binary.
        no-test-code:
          files: ["$all", "!$test", "!**/internal/testkit/**", "!${base-path}/bench/**"]
          list-mode: lax
          deny:
            - {pkg: example.com/allot/internal/testkit, desc: &tests "the binary holds no test code"}
            - {pkg: example.com/allot/scheduler/internal/audit, desc: *tests}
            - {pkg: example.com/allot/bench, desc: *tests}
            - {pkg: testing, desc: *tests}
        # Within internal, from the top: cli; sim; service; agent; engine, web and outlook; archive, bridge, retention and journal; broker and config.
        # The public clients stand on broker, and below everything else that uses one.
        sim:
          files: ["**/internal/sim/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: example.com/allot/internal/cli/, desc: *down}
        service:
          files: ["**/internal/service/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: example.com/allot/internal/cli/, desc: *down}
            - {pkg: example.com/allot/internal/sim, desc: *down}
        agent:
          files: ["**/internal/agent/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: example.com/allot/internal/cli/, desc: *down}
            - {pkg: example.com/allot/internal/sim, desc: *down}
            - {pkg: example.com/allot/internal/service, desc: *down}
            - {pkg: example.com/allot/scheduler, desc: &apart "it knows the scheduler only by its topics"}
            - {pkg: example.com/allot/internal/engine, desc: *apart}
        engine-and-web:
          files: ["**/internal/{engine,web}/**", "${base-path}/internal/outlook/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: example.com/allot/internal/cli/, desc: *down}
            - {pkg: example.com/allot/internal/sim, desc: *down}
            - {pkg: example.com/allot/internal/service, desc: *down}
            - {pkg: example.com/allot/internal/agent, desc: *down}
            - {pkg: example.com/allot/internal/engine, desc: *down}
            - {pkg: example.com/allot/internal/web, desc: *down}
        archive-bridge-retention-journal:
          files: ["**/internal/{archive,bridge,retention,journal}/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: example.com/allot/internal/cli/, desc: *down}
            - {pkg: example.com/allot/internal/sim, desc: *down}
            - {pkg: example.com/allot/internal/service, desc: *down}
            - {pkg: example.com/allot/internal/agent, desc: *down}
            - {pkg: example.com/allot/internal/engine, desc: *down}
            - {pkg: example.com/allot/internal/web, desc: *down}
            - {pkg: example.com/allot/internal/bridge, desc: *down}
            - {pkg: example.com/allot/internal/retention, desc: *down}
            - {pkg: example.com/allot/internal/journal, desc: *down}
            - {pkg: example.com/allot/scheduler, desc: *apart}
        router-and-replica:
          files: ["${base-path}/internal/{router,replica}/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: example.com/allot/internal/cli/, desc: *down}
            - {pkg: example.com/allot/internal/sim, desc: *down}
            - {pkg: example.com/allot/internal/service, desc: *down}
            - {pkg: example.com/allot/internal/agent, desc: *down}
            - {pkg: example.com/allot/scheduler, desc: *apart}
            - {pkg: example.com/allot/aggregator, desc: *apart}
            - {pkg: example.com/allot/internal/engine, desc: *apart}
            - {pkg: example.com/allot/internal/telemetry, desc: *apart}
            - {pkg: example.com/allot/internal/web, desc: *apart}
        # The choice of a cell is as pure as the scheduler.
        choice:
          files: ["**/internal/router/choice/**", "!$test"]
          list-mode: strict
          allow:
            - cmp$
            - fmt$
            - iter$
            - maps$
            - math$
            - math/bits$
            - slices$
            - strings$
            - example.com/allot/schemas$
            - example.com/allot/internal/grants$
            - example.com/allot/internal/wire$
        routing:
          files: ["**/internal/router/routing/**", "!$test"]
          list-mode: strict
          allow:
            - cmp$
            - container/heap$
            - errors$
            - fmt$
            - maps$
            - slices$
            - strings$
            - github.com/cespare/xxhash/v2
            - example.com/allot/schemas$
            - example.com/allot/internal/router/choice$
            - example.com/allot/internal/router/routing/ended$
            - example.com/allot/internal/router/sums$
            - example.com/allot/internal/wire$
        sums:
          files: ["**/internal/router/sums/**", "**/internal/{counters,resourcemap}/**", "!$test"]
          list-mode: strict
          allow:
            - cmp$
            - errors$
            - maps$
            - math$
            - slices$
            - example.com/allot/schemas$
            - example.com/allot/internal/counters$
            - example.com/allot/internal/resourcemap$
            - example.com/allot/internal/wire$
        copies-and-statefile:
          files: ["**/internal/{copies,statefile}/**", "!$test"]
          list-mode: lax
          allow:
            - example.com/allot/internal/broker
            - example.com/allot/internal/client
            - example.com/allot/internal/journal
            - example.com/allot/internal/retry
            - example.com/allot/internal/wholefile
            - example.com/allot/schemas
          deny:
            - {pkg: example.com/allot/, desc: *down}
        clients:
          files: ["${base-path}/{consumers,producers,internal/client}/**", "!$test"]
          list-mode: lax
          allow:
            - example.com/allot/internal/client
            - example.com/allot/internal/broker
            - example.com/allot/internal/retry
          deny:
            - {pkg: example.com/allot/internal, desc: *down}
            - {pkg: example.com/allot/scheduler, desc: *apart}
        broker:
          files: ["**/internal/{broker,retry}/**", "!$test"]
          list-mode: lax
          allow:
            - example.com/allot/internal/broker
            - example.com/allot/internal/retry
            - example.com/allot/internal/wholefile
            - example.com/allot/schemas
          deny:
            - {pkg: example.com/allot/, desc: *down}
        config:
          files: ["**/internal/config/**", "!$test"]
          list-mode: lax
          allow:
            - example.com/allot/internal/config
            - example.com/allot/internal/retry
            - example.com/allot/schemas
          deny:
            - {pkg: example.com/allot/, desc: *down}
        leaves:
          files: ["${base-path}/{schemas,internal/grants,internal/heap,internal/jsonl,internal/router/api,internal/site,internal/version,internal/wholefile}/**", "!$test"]
          list-mode: lax
          allow:
            - example.com/allot/schemas
          deny:
            - {pkg: example.com/allot/, desc: *down}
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
