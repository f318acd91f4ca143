version: "2"

run:
  build-tags: [engines]
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - godox
    - misspell
    - nilnesserr
    - nolintlint
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      # Closing what was only read, and printing, have no useful error.
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
