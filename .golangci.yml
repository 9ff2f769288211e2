version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # Printing to a terminal or a hung-up client has nobody to report to.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        # These close readers; a failure loses nothing.
        - (io.ReadCloser).Close
        - (*database/sql.Rows).Close
    nolintlint:
      require-explanation: true
      require-specific: true
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
