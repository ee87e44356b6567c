version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - modernize
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usetesting
  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    thelper:
      test: { begin: false }
      benchmark: { begin: false }
      tb: { begin: false }
    # Imports point one way: from the front ends, through command and engine, to the parts.
    depguard:
      rules:
        parts:
          files:
            - "**/aof/**"
            - "**/collection/**"
            - "**/hooks/**"
            - "**/webhook/**"
            - "**/internal/destination/**"
            - "**/internal/lang/**"
            - "**/internal/serial/**"
            - "**/internal/spatial/**"
            - "**/internal/storage/**"
          deny:
            - { pkg: latlng/internal/engine, desc: the engine imports the parts }
            - { pkg: latlng/internal/command, desc: commands reach the parts through the engine }
            - { pkg: latlng/internal/server, desc: the server and its front ends come last }
            - { pkg: latlng/internal/config, desc: a part takes its own plain settings }
            - { pkg: latlng/resp, desc: a front end }
            - { pkg: github.com/prometheus, desc: a part exposes plain statistics }
        pure:
          files:
            - "**/collection/**"
            - "**/hooks/**"
            - "**/internal/lang/filter/**"
            - "**/internal/spatial/geo/**"
            - "!$test"
          deny:
            - { pkg: os, desc: no I/O here }
            - { pkg: net, desc: no I/O here }
            - { pkg: latlng/aof, desc: no I/O here }
            - { pkg: latlng/webhook, desc: no I/O here }
        engine:
          files: ["**/internal/engine/**"]
          deny:
            - { pkg: latlng/internal/command, desc: commands call the engine }
            - { pkg: latlng/internal/server, desc: the server and its front ends come last }
            - { pkg: latlng/resp, desc: a front end }
        command:
          files: ["**/internal/command/**"]
          deny:
            - { pkg: latlng/internal/server, desc: the server and its front ends come last }
        resp:
          files: ["**/resp/*.go"]
          deny:
            - { pkg: latlng/internal/command, desc: resp knows the protocol and no command }
            - { pkg: latlng/internal/engine, desc: resp knows the protocol and no command }
        cli:
          files: ["!$test", "!**/tests/**", "!**/cmd/latlng/**", "!**/internal/cli/**"]
          deny:
            - { pkg: latlng/internal/cli, desc: only cmd/latlng and tests import the command line's packages }
        nats:
          files: ["!**/internal/storage/cluster/**", "!**/internal/destination/nats/**", "!**/tests/**"]
          deny:
            - { pkg: github.com/nats-io, desc: only the cluster and the nats:// destination know NATS }
        binaries:
          files: ["!$test", "!**/tests/**"]
          deny:
            - { pkg: github.com/nats-io/nats-server, desc: for tests only }
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
