# `make run` serves, `make test` tests. Both set up .venv first.
# Written for the make that macOS ships (3.81).

VENV := .venv
BIN := $(VENV)/bin
# Stubs from a newer generator would need protobuf 7, which agent frameworks forbid.
GENERATOR := .tools/generator
# Those frameworks, for the same reason, cannot share .venv.
FRAMEWORKS := .tools/frameworks

.PHONY: run test test-interop soak lint protos check-protos check-breaking clean
.PHONY: bench bench-gpu bench-gpu-engines

run: $(VENV)/.installed
	@$(BIN)/onset serve $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

test-interop: $(VENV)/.installed-dev $(FRAMEWORKS)/.installed
	$(BIN)/pytest tests/interop $(ARGS)

soak: $(VENV)/.installed-dev
	$(BIN)/python -m tests.soak $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint protos

protos: $(GENERATOR)/.installed
	scripts/generate_stubs.sh $(GENERATOR) clients/python
	@if command -v protoc-gen-go-grpc >/dev/null; then cd clients/go && GO111MODULE=off go generate onset.go; \
	else echo "The Go stubs were left as they are: protoc-gen-go-grpc is not installed."; fi

check-protos: $(GENERATOR)/.installed
	rm -rf build/stubs && mkdir -p build/stubs
	scripts/generate_stubs.sh $(GENERATOR) build/stubs
	diff -r -x __init__.py -x __pycache__ build/stubs/onset/v1 clients/python/onset/v1

# Compares the contract with that of each released commit.
check-breaking: $(VENV)/.installed-dev
	@for commit in $$(grep -v '^#' tests/interop/released/commits.txt); do \
	git cat-file -e "$$commit" 2>/dev/null || \
	{ echo "This needs the released commit $$commit: git fetch --unshallow" >&2; exit 1; }; \
	echo "buf breaking protos, against $$commit"; \
	$(BIN)/buf breaking protos --against ".git#ref=$$commit,subdir=protos" || exit 1; \
	done

bench: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

bench-gpu: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.gpu.prepare build/bench/weights.safetensors
	$(BIN)/python -m benchmarks.gpu.engines --weights build/bench/weights.safetensors
	$(BIN)/pytest tests/engines/vits/runtimes/torch/test_cuda.py tests/interop/test_shared_machine.py
	$(BIN)/python -m benchmarks.gpu.sessions $(ARGS)

# Installs nothing. Without .venv, any python3 with torch, numpy and safetensors will do.
bench-gpu-engines:
	$(firstword $(wildcard $(BIN)/python) python3) -m benchmarks.gpu.engines $(ARGS)

clean:
	rm -rf $(VENV) .tools tts_service/kernels/lib build dist

# Installing compiles the kernels, if there is a C compiler.
$(VENV)/.installed: pyproject.toml constraints.txt $(wildcard tts_service/kernels/csrc/*)
	@scripts/make_venv.sh $(VENV)
	@echo "Installing Onset into $(VENV). The first time takes a minute or two."
	@scripts/install_torch.sh $(VENV)
	@$(BIN)/pip install -q -c constraints.txt -e .
	@touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	@touch $@

$(GENERATOR)/.installed:
	@scripts/make_venv.sh $(GENERATOR)
	$(GENERATOR)/bin/pip install -q grpcio-tools==1.71.0 protobuf==5.29.5 mypy-protobuf==3.6.0
	@touch $@

$(FRAMEWORKS)/.installed: tests/interop/requirements-frameworks.txt clients/python/pyproject.toml
	@scripts/make_venv.sh $(FRAMEWORKS)
	$(FRAMEWORKS)/bin/pip install -q -r tests/interop/requirements-frameworks.txt -e clients/python
	@touch $@
