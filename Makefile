# docs/contributing.md describes these targets.

export PATH := $(CURDIR)/.cache/lint/bin:$(CURDIR)/.cache/python/bin:$(PATH)

.PHONY: build demo test test-engines lint

build:
	go build -o bin/countersign ./cmd/countersign

demo: build
	@scripts/install postgres
	bin/countersign serve --demo $(ARGS)

test:
	@scripts/install postgres chromium
	go test -timeout 20m $(ARGS) ./...

test-engines:
	@scripts/install postgres java maven python micromamba chromium npm
	scripts/test-engines $(ARGS)

lint:
	@scripts/install golangci-lint python python-linters
	scripts/lint
