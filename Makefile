PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-long lint bench gallery

demo: $(VENV)/.installed  ## the published example: maps, then the report and its ranking
	@mkdir -p out
	$(BIN)/sparing map paper --stage all --out out/maps.png
	$(BIN)/sparing report paper --out out/report.html

test: $(VENV)/.installed-test
	$(BIN)/pytest -q -rs -n auto --maxprocesses 8 --dist worksteal -m "not long"

test-long: $(VENV)/.installed-test
	$(BIN)/pytest -q -rs -n auto --maxprocesses 8 --dist worksteal -m long

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed-test
	for script in benchmarks/bench_*.py; do $(BIN)/python $$script || exit 1; done

draw = $(BIN)/sparing $(2) --out figures/gallery/$(1).png > /dev/null
FREE := paper --set placement=
LIFE := failures.phase=[{name="bring-up",lasts="6 months",factor=4},{name="mature",lasts="54 months"}]
PLAN := --set repair.hands_on=1.5h --set repair.crews=optimal --set 'repair.hours=Mon-Fri 08:00-18:00' \
	--set 'repair.stock={trays="optimal",lead_time="4 weeks"}' \
	--set 'cost={gpu_price=40000,tray_price=80000,crew_price=600000}'

gallery: $(VENV)/.installed
	$(call draw,maps,map paper --stage all --points 400)
	$(call draw,robustness,map nvl576 --gives-up)
	$(call draw,ranking,optimize paper)
	$(call draw,losses,evaluate paper --block-gpus 72 --spare-gpus 0)
	$(call draw,tornado,sensitivity $(FREE))
	$(call draw,sweep,sensitivity $(FREE) --sweep failures.tray_mtbf=5000h:50000h)
	$(call draw,uncertainty,uncertainty $(FREE) --set failures.tray_mtbf=10000h..40000h)
	$(call draw,size,size paper --goodput 50000)
	$(call draw,upgrades,cost gb200-nvl72)
	$(call draw,comparison,compare hgx-h100 gb200-nvl72 nvl576 --equal goodput --target 50k)
	$(call draw,timeline,simulate $(FREE) --model refined --block-gpus 72 --spare-gpus 0 --reserved-blocks 18)
	$(call draw,schedule,optimize $(FREE) --model refined --set '$(LIFE)')
	$(call draw,week,evaluate $(FREE) --model refined --block-gpus 72 --spare-gpus 0 --reserved-blocks 22 --set repair.mttr=7h --set 'repair.hours=Mon-Fri 08:00-18:00')
	$(call draw,plan,plan $(FREE) --model refined --set '$(LIFE)' $(PLAN))
	$(call draw,fit,fit example)
	$(call draw,replay,replay example)
	$(call draw,chain,derive spare-tray --spare-trays 3)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e .
	@touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e ".[$*]"
	@touch $@
