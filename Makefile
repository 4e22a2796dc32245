# A thin front for Meson. Each target first installs the Debian packages that it lacks.

PREFIX ?= /usr/local
# The tests wait about as long as they compute.
PYTEST = /usr/bin/python3 -m pytest -n $$((2 * $$(nproc))) $(TESTS)
SANITIZE = -fsanitize=address,undefined -fno-sanitize-recover=all

# $(call meson,DIR,OPTIONS[,ENVIRONMENT]) builds in DIR, and installs into DIR/prefix.
define meson
	@if [ -f $1/build.ninja ]; then meson configure $1 $2; \
	else $3 meson setup $1 --prefix="$(CURDIR)/$1/prefix" --libdir=lib $2; fi
	@meson install -C $1 --quiet --only-changed
endef

.PHONY: all demo test test-sanitized bench lint format deb install clean
.PHONY: prove prove-model prove-fuzz prove-kills prove-damage prove-failures prove-formats
.PHONY: prove-arm64

all:
	@scripts/need build
	$(call meson,build,-Dtools=true)

demo:
	@scripts/need demo
	$(call meson,build,-Dtools=true)
	@examples/demo build build/demo-trace

test:
	@scripts/need test
	$(call meson,build,-Dtests=true -Dbench=true -Dwerror=true)
	$(PYTEST)

# Line numbers are all that a sanitizer's report needs, and -g1 builds much faster.
test-sanitized:
	@scripts/need test
	$(call meson,build,-Dbench=true)
	$(call meson,build-sanitized,-Dtests=true -Dwerror=true -Db_lundef=false \
		-Db_sanitize=address$(comma)undefined -Dman=disabled \
		-Dc_args='-fno-sanitize-recover=all -g1')
	ICHNO_BUILD=build-sanitized ICHNO_PLAIN_BUILD=build ICHNO_SANITIZE='$(SANITIZE)' \
		$(PYTEST) -m 'not once'

# The long forms of the proofs. `make test` has a short, seeded form of each.
prove: prove-model prove-fuzz prove-kills prove-damage prove-failures prove-formats prove-arm64

prove-model:
	@scripts/need test
	ICHNO_PROVE=1 /usr/bin/python3 -m pytest -s tests/test_model.py $(TESTS)

prove-fuzz:
	@scripts/need test
	$(call meson,build,-Dtools=true)
	$(call meson,build-fuzz,-Dtests=true -Dfuzz=true -Db_lundef=false -Dman=disabled \
		-Db_sanitize=address$(comma)undefined \
		-Dc_args='-fsanitize=fuzzer-no-link -fno-sanitize-recover=all',CC=clang)
	ICHNO_PROVE=1 ICHNO_BUILD=build-fuzz ICHNO_PLAIN_BUILD=build \
		/usr/bin/python3 -m pytest -rP tests/test_fuzz.py $(TESTS)

prove-kills: PROOFS = tests/test_killed_writers.py tests/test_killed_tools.py
prove-damage: PROOFS = tests/test_damage.py
prove-failures: PROOFS = tests/test_failures.py
prove-formats: PROOFS = tests/test_ctf2_specification.py
prove-kills prove-damage prove-failures prove-formats:
	@scripts/need test
	$(call meson,build,-Dtests=true -Dbench=true -Dwerror=true)
	ICHNO_PROVE=1 $(PYTEST) -rP $(PROOFS)

prove-arm64:
	@scripts/need test
	$(call meson,build,-Dtools=true)
	ICHNO_PROVE=1 /usr/bin/python3 -m pytest tests/test_arm64.py $(TESTS)

bench:
	@scripts/need bench
	$(call meson,build,-Dbench=true -Dtests=false)
	@scripts/apart /usr/bin/python3 bench/bench.py build $(BENCH)

lint:
	@scripts/need lint
	@scripts/lint

format:
	find include src compat bench examples tests -name '*.[ch]' -o -name '*.cpp' | xargs clang-format -i

deb:
	@scripts/need deb
	scripts/make-deb build-deb

# Without dpkg-dev, Meson would choose lib64, where Debian's pkg-config does not look.
# After sudo, the tree's owner must still be able to clean it.
install:
	@scripts/need build
	@trap '[ "$$(id -u)" -ne 0 ] || chown -R --reference=. build-install' EXIT; \
	meson setup build-install --prefix="$(PREFIX)" --libdir=lib \
		$$([ -f build-install/build.ninja ] && echo --reconfigure) && \
	meson install -C build-install --quiet
	@echo "ichno is installed in $(PREFIX)."

clean:
	rm -rf build build-sanitized build-deb build-fuzz build-install

comma = ,
