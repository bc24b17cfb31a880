# Each target installs what it needs: system packages, which it names first, and .venv/.

BIN := .venv/bin
ANTLR := .cache/antlr4-4.13.2-complete.jar
MINUTES ?= 10
# One worker more than there are cores, since many tests wait for a deadline or for the kernel.
PYTEST = $(BIN)/pytest --numprocesses $$(($$(nproc) + 1)) --dist worksteal
# The tests start xdpp hundreds of times, and would compile its sources each time.
unexport PYTHONDONTWRITEBYTECODE
export PATH := $(PATH):/usr/sbin:/sbin

.PHONY: demo test slow prove drivers deb deb-test lint bench bench-flood picture fuzz grammar bindings clean
.NOTPARALLEL:

demo: packages-demo .venv/installed
	@scripts/demo.sh

test slow: packages-test lint
	@scripts/other-toolchains.sh
	@$(BIN)/python -m compileall -q xdpp grammar compiler runtime
	$(PYTEST) -m '$(if $(filter test,$@),not )slow and not proof'

# Proves every example and generated policies, from an old clang and a recent one, and tries mutants.
prove: packages-test .venv/dev-installed
	@scripts/other-toolchains.sh
	$(PYTEST) -m proof -rP tests/compiler/prover

# Real drivers, in Debian's Linux 6.12 under qemu.
drivers: packages-drivers .venv/dev-installed
	@scripts/kernel.sh .cache/linux-6.12 '^linux-image-6\.12\.[0-9]+\+deb1[23]-amd64$$'
	@$(BIN)/python -m compileall -q xdpp grammar compiler runtime
	$(BIN)/pytest tests/drivers

# Debian's two packages, into dist/.
deb: packages-deb
	@scripts/deb.sh dist

# Installs, upgrades and removes them in a Debian 12 of their own, and boots it under qemu.
deb-test: deb packages-deb-test .venv/dev-installed
	$(BIN)/pytest tests/packages

lint: packages-grammar .venv/dev-installed $(ANTLR)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@$(call generate,.cache/generated)
	@$(BIN)/python scripts/bindings.py .cache/bindings.py >/dev/null
	diff runtime/linux/bpf/generated.py .cache/bindings.py
	diff --exclude __init__.py --exclude __pycache__ grammar/generated .cache/generated

# make bench LISTS="feed.txt other.cidr" measures those lists in place of generated ones.
bench: packages-bench packages-flood .venv/bench-installed
	$(BIN)/python -m bench $(LISTS) $(if $(PLOTS),--plots $(PLOTS))

# make bench-flood PLOTS=FOLDER also draws the plots.
bench-flood: packages-flood .venv/bench-installed
	$(BIN)/python -m bench.flood $(if $(PLOTS),--plots $(PLOTS))

picture: packages-picture .venv/installed
	$(BIN)/python scripts/picture.py

# make fuzz MINUTES=30 runs the property tests on fresh random examples for that long.
fuzz: packages-test .venv/dev-installed
	$(BIN)/python -m tests.fuzz.properties $(MINUTES)

grammar: packages-grammar $(ANTLR)
	$(call generate,grammar/generated)

bindings: .venv/installed
	$(BIN)/python scripts/bindings.py runtime/linux/bpf/generated.py

clean:
	rm -rf .venv .cache build dist *.egg-info

generate = cd grammar && java -jar ../$(ANTLR) -Dlanguage=Python3 -no-listener -no-visitor -Werror \
	-Xexact-output-dir -o ../$(1) Xdpp.g4 && rm ../$(1)/*.interp ../$(1)/*.tokens

packages-%:
	@scripts/packages.sh $*

.venv/installed: pyproject.toml setup.py
	"$$(scripts/python.sh)" -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/dev-installed .venv/bench-installed: .venv/%-installed: .venv/installed
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@

$(ANTLR):
	mvn --quiet --batch-mode dependency:copy -Dartifact=org.antlr:antlr4:4.13.2:jar:complete \
		-DoutputDirectory=.cache
