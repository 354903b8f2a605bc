version: "2"

run:
  build-tags: [integration]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/gamaydb/gamay]

linters:
  enable: [bodyclose, depguard, errorlint, misspell, nolintlint, unconvert]
  exclusions:
    presets: [std-error-handling]
  settings:
    # Imports point down the table of docs/architecture.md. Each rule names a row, and denies it to all rows below.
    depguard:
      rules:
        programs:
          files: ["$all", "!$test", "!${base-path}/cmd/**", "!${base-path}/integration/**", "!${base-path}/referee/**", "!${base-path}/internal/**", "!${base-path}/loadtest/**", "!${base-path}/rig/**", "!${base-path}/client/**"]
          deny:
            - pkg: github.com/gamaydb/gamay/cmd
            - pkg: github.com/gamaydb/gamay/integration
            - pkg: github.com/gamaydb/gamay/referee
            - pkg: github.com/gamaydb/gamay/internal
            - pkg: github.com/gamaydb/gamay/loadtest
            - pkg: github.com/gamaydb/gamay/rig
            - pkg: github.com/gamaydb/gamay/client
        node:
          files: ["$all", "!$test", "!${base-path}/cmd/**", "!${base-path}/integration/**", "!${base-path}/referee/**", "!${base-path}/internal/**", "!${base-path}/loadtest/**", "!${base-path}/rig/**", "!${base-path}/client/**", "!${base-path}/node/**"]
          deny:
            - pkg: github.com/gamaydb/gamay/node
        api:
          files: ["$all", "!$test", "!${base-path}/cmd/**", "!${base-path}/integration/**", "!${base-path}/referee/**", "!${base-path}/internal/**", "!${base-path}/loadtest/**", "!${base-path}/rig/**", "!${base-path}/client/**", "!${base-path}/node/**", "!${base-path}/api/**"]
          deny:
            - pkg: github.com/gamaydb/gamay/api
        broker:
          files: ["$all", "!$test", "!${base-path}/cmd/**", "!${base-path}/integration/**", "!${base-path}/referee/**", "!${base-path}/internal/**", "!${base-path}/loadtest/**", "!${base-path}/rig/**", "!${base-path}/client/**", "!${base-path}/node/**", "!${base-path}/api/**", "!${base-path}/broker/**"]
          deny:
            - pkg: github.com/gamaydb/gamay/broker
        server:
          files: ["$all", "!$test", "!${base-path}/cmd/**", "!${base-path}/integration/**", "!${base-path}/referee/**", "!${base-path}/internal/**", "!${base-path}/loadtest/**", "!${base-path}/rig/**", "!${base-path}/client/**", "!${base-path}/node/**", "!${base-path}/api/**", "!${base-path}/broker/**", "!${base-path}/server/**"]
          deny:
            - pkg: github.com/gamaydb/gamay/server
        ingestion:
          files: ["$all", "!$test", "!${base-path}/cmd/**", "!${base-path}/integration/**", "!${base-path}/referee/**", "!${base-path}/internal/**", "!${base-path}/loadtest/**", "!${base-path}/rig/**", "!${base-path}/client/**", "!${base-path}/node/**", "!${base-path}/api/**", "!${base-path}/broker/**", "!${base-path}/server/**", "!${base-path}/rpc/**", "!${base-path}/compaction/**", "!${base-path}/realtime/**", "!${base-path}/importer/**", "!${base-path}/tenancy/auth/**"]
          deny:
            - pkg: github.com/gamaydb/gamay/rpc
            - pkg: github.com/gamaydb/gamay/compaction
            - pkg: github.com/gamaydb/gamay/realtime
            - pkg: github.com/gamaydb/gamay/importer
            - pkg: github.com/gamaydb/gamay/tenancy/auth
        storage:
          files: ["$all", "!$test", "!${base-path}/cmd/**", "!${base-path}/integration/**", "!${base-path}/referee/**", "!${base-path}/internal/**", "!${base-path}/loadtest/**", "!${base-path}/rig/**", "!${base-path}/client/**", "!${base-path}/node/**", "!${base-path}/api/**", "!${base-path}/broker/**", "!${base-path}/server/**", "!${base-path}/rpc/**", "!${base-path}/compaction/**", "!${base-path}/realtime/**", "!${base-path}/importer/**", "!${base-path}/tenancy/auth/**", "!${base-path}/commit/**", "!${base-path}/catalog/**", "!${base-path}/deepstore/**"]
          deny:
            - pkg: github.com/gamaydb/gamay/commit
            - pkg: github.com/gamaydb/gamay/catalog
            - pkg: github.com/gamaydb/gamay/deepstore
        query:
          files: ["$all", "!$test", "!${base-path}/cmd/**", "!${base-path}/integration/**", "!${base-path}/referee/**", "!${base-path}/internal/**", "!${base-path}/loadtest/**", "!${base-path}/rig/**", "!${base-path}/client/**", "!${base-path}/node/**", "!${base-path}/api/**", "!${base-path}/broker/**", "!${base-path}/server/**", "!${base-path}/rpc/**", "!${base-path}/compaction/**", "!${base-path}/realtime/**", "!${base-path}/importer/**", "!${base-path}/tenancy/auth/**", "!${base-path}/commit/**", "!${base-path}/catalog/**", "!${base-path}/deepstore/**", "!${base-path}/query/**"]
          deny:
            - pkg: github.com/gamaydb/gamay/query
        segment:
          files: ["$all", "!$test", "!${base-path}/cmd/**", "!${base-path}/integration/**", "!${base-path}/referee/**", "!${base-path}/internal/**", "!${base-path}/loadtest/**", "!${base-path}/rig/**", "!${base-path}/client/**", "!${base-path}/node/**", "!${base-path}/api/**", "!${base-path}/broker/**", "!${base-path}/server/**", "!${base-path}/rpc/**", "!${base-path}/compaction/**", "!${base-path}/realtime/**", "!${base-path}/importer/**", "!${base-path}/tenancy/auth/**", "!${base-path}/commit/**", "!${base-path}/catalog/**", "!${base-path}/deepstore/**", "!${base-path}/query/**", "!${base-path}/segment/**"]
          deny:
            - pkg: github.com/gamaydb/gamay/segment
        index:
          files: ["$all", "!$test", "!${base-path}/cmd/**", "!${base-path}/integration/**", "!${base-path}/referee/**", "!${base-path}/internal/**", "!${base-path}/loadtest/**", "!${base-path}/rig/**", "!${base-path}/client/**", "!${base-path}/node/**", "!${base-path}/api/**", "!${base-path}/broker/**", "!${base-path}/server/**", "!${base-path}/rpc/**", "!${base-path}/compaction/**", "!${base-path}/realtime/**", "!${base-path}/importer/**", "!${base-path}/tenancy/auth/**", "!${base-path}/commit/**", "!${base-path}/catalog/**", "!${base-path}/deepstore/**", "!${base-path}/query/**", "!${base-path}/segment/**", "!${base-path}/index/**"]
          deny:
            - pkg: github.com/gamaydb/gamay/index
        format:
          files: ["$all", "!$test", "!${base-path}/cmd/**", "!${base-path}/integration/**", "!${base-path}/referee/**", "!${base-path}/internal/**", "!${base-path}/loadtest/**", "!${base-path}/rig/**", "!${base-path}/client/**", "!${base-path}/node/**", "!${base-path}/api/**", "!${base-path}/broker/**", "!${base-path}/server/**", "!${base-path}/rpc/**", "!${base-path}/compaction/**", "!${base-path}/realtime/**", "!${base-path}/importer/**", "!${base-path}/tenancy/auth/**", "!${base-path}/commit/**", "!${base-path}/catalog/**", "!${base-path}/deepstore/**", "!${base-path}/query/**", "!${base-path}/segment/**", "!${base-path}/index/**", "!${base-path}/format/**"]
          deny:
            - pkg: github.com/gamaydb/gamay/format
        expressions:
          files: ["$all", "!$test", "!${base-path}/cmd/**", "!${base-path}/integration/**", "!${base-path}/referee/**", "!${base-path}/internal/**", "!${base-path}/loadtest/**", "!${base-path}/rig/**", "!${base-path}/client/**", "!${base-path}/node/**", "!${base-path}/api/**", "!${base-path}/broker/**", "!${base-path}/server/**", "!${base-path}/rpc/**", "!${base-path}/compaction/**", "!${base-path}/realtime/**", "!${base-path}/importer/**", "!${base-path}/tenancy/auth/**", "!${base-path}/commit/**", "!${base-path}/catalog/**", "!${base-path}/deepstore/**", "!${base-path}/query/**", "!${base-path}/segment/**", "!${base-path}/index/**", "!${base-path}/format/**", "!${base-path}/aggregate/**", "!${base-path}/expr/**"]
          deny:
            - pkg: github.com/gamaydb/gamay/aggregate
            - pkg: github.com/gamaydb/gamay/expr
