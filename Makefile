RELEASE := $(or $(CARGO_TARGET_DIR),target)/release
MVN := mvn --batch-mode --quiet

.PHONY: help demo test test-thorough test-java test-rust lint lint-rust lint-others bench dist shop

help:
	@echo 'scripts/setup  installs what the targets below need'
	@echo 'make demo      records a session against the demo shop, fuzzes it and replays the findings'
	@echo 'make test      runs the Rust and Java tests'
	@echo 'make test-thorough  adds the slow ones, more seeds and the searches with a feature off'
	@echo 'make lint      checks format and warnings of all Rust, Java and shell'
	@echo 'make bench     builds tapfuzz and $(RELEASE)/tapfuzz-bench; see bench/README.md'
	@echo 'make dist      packs tapfuzz into an archive under target/dist'

demo: shop
	cargo build --release --locked
	scripts/demo $(RELEASE)/tapfuzz

test: test-java test-rust

# The recorder's ignored tests need other people's tools; .ci/run installs those and runs them.
test-thorough: test-java
	scripts/databases install
	TAPFUZZ_TEST_THOROUGH=1 cargo test --workspace --locked --no-fail-fast
	TAPFUZZ_TEST_THOROUGH=1 cargo test --workspace --locked --test whitebox --test database --test fuzzing -- --ignored

test-java:
	$(MVN) --file jvm-agent/java/pom.xml verify
	$(MVN) --file fixtures/shop/pom.xml verify

test-rust:
	scripts/databases install
	cargo test --workspace --locked --no-fail-fast

lint: lint-rust lint-others

# Clippy runs no code, so the native library need not be built for it. The agent's crate alone is
# checked without its jar, as no other crate differs in a black-box build.
lint-rust: export TAPFUZZ_NATIVE_LIBRARY = /dev/null
lint-rust:
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	cargo clippy --package tapfuzz-jvm-agent --locked -- -D warnings
	cargo fmt --manifest-path jvm-agent/native/Cargo.toml --check
	cargo clippy --manifest-path jvm-agent/native/Cargo.toml --locked -- -D warnings

lint-others:
	@for check in .ci/lint-*; do \
		if [ -x "$$check" ]; then echo "$$check"; "$$check" || exit; fi; \
	done

bench:
	cargo build --release --locked --package tapfuzz --package tapfuzz-bench

dist:
	cargo build --release --locked
	scripts/dist $(RELEASE)/tapfuzz $(RELEASE)/../dist

shop:
	$(MVN) --file fixtures/shop/pom.xml -Dmaven.test.skip=true package
