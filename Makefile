# docs/contributing.md describes these targets.

export PATH := $(CURDIR)/.cache/lint/bin:$(CURDIR)/.cache/python/bin:$(CURDIR)/.cache/node/node_modules/.bin:$(PATH)

.PHONY: build demo test test-engines race soak lint release

build:
	go build -o bin/countersign ./cmd/countersign

demo: build
	@scripts/install postgres
	bin/countersign serve --demo $(ARGS)

# The tests leave go vet to `make lint`, since it takes minutes on a fresh machine.
# The two slowest packages start first, so that neither runs alone at the end.
test:
	@scripts/install postgres chromium
	go test -vet=off -timeout 20m $(ARGS) ./web ./internal/server ./...

test-engines:
	@scripts/install postgres java maven python micromamba chromium npm pgbouncer
	scripts/test-engines $(ARGS)

race:
	@scripts/install postgres chromium
	go test -race -timeout 60m $(ARGS) ./...

soak:
	@scripts/install postgres
	go test -tags engines -count 1 -timeout 60m -v -run TestFaultRun ./cmd/countersign -rounds 20 $(ARGS)

release:
	scripts/release

lint:
	@scripts/install golangci-lint python python-linters npm script-linters
	scripts/lint
