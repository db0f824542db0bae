# SPDX-License-Identifier: MIT
# A thin front for Meson. Each target installs the packages that it lacks.

BUILD   ?= build
PREFIX  ?= /usr/local
ARCH    := arm64
BOARD   ?= fpga-256
DEVICE  ?= sim
ENGINES ?= 64,256,pynq-z2,ultra96,kv260
JOBS    ?= $(shell nproc)
CACHE   := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/libnpu
NPU     := $(BUILD)/lib/cli/npu
TOOLS   := $(CACHE)/venv/bin

# A wheel is for this machine unless ARCH is given.
WHEEL_ARCH := $(if $(filter command,$(origin ARCH)),$(ARCH))

MAKE_CASES := $(CACHE)/tensorflow/bin/python -B tests/reference/make_cases.py
PYTORCH    := NPU_BUILD=$(BUILD) $(CACHE)/pytorch/bin/python -B
COCOTB_TEST = PATH="$(CACHE)/cocotb/bin:$(CACHE)/yosys/bin:$$PATH" SEED=$(SEED) tests/axi/run
MESON_TEST := meson test -C $(BUILD) --no-rebuild --print-errorlogs --num-processes $(JOBS)

NEWEST_SOURCE = NPU_GUEST_SOURCE=$$(tests/kselftest/debian-kernels newest)
TEST_GUEST    = $(BUILD)/sim/npu-guest --board $(BUILD)/tests/kselftest/two-engines.dtb
KSELFTESTS    = tests/kselftest/run $(BUILD)/tests/kselftest/*_test
RANDOM_IOCTLS = $(BUILD)/tests/kselftest/random_ioctls 600 $(SEED)

export PYTHONPATH := $(CURDIR)/tests/support

.DEFAULT_GOAL := all
.NOTPARALLEL:
.PHONY: $(shell sed -n 's/^\([a-z0-9-]*\):.*/\1/p' Makefile)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-20s%s\n", $$1, $$2 }' Makefile

configure:
	@scripts/install-packages build $(if $(ENGINES),sim)
	@test -f $(BUILD)/build.ninja || meson setup $(BUILD) -Dsim_engines=$(or $(ENGINES),[])
ifneq ($(origin ENGINES),file)
	@meson configure $(BUILD) -Dsim_engines=$(or $(ENGINES),[])
endif

# Meson does not notice that a package which it did not find has been installed since.
reconfigure: configure
	@test ! $(BUILD)/build.ninja -ot /var/lib/dpkg/status || meson setup --reconfigure $(BUILD) >/dev/null

all: configure ## Build the library, the tools and the simulator (ENGINES= leaves that out)
	ninja -C $(BUILD) -j $(JOBS)

install: configure ## Install under PREFIX
	@scripts/install-packages $(if $(ENGINES),guest)
	meson configure $(BUILD) --prefix $(abspath $(PREFIX))
	ninja -C $(BUILD) -j $(JOBS)
	meson install -C $(BUILD) --no-rebuild

demo: configure ## Classify Fashion-MNIST images on the RTL
	@scripts/install-packages demo
	ninja -C $(BUILD) -j $(JOBS) demo/fashion lib/cli/npu \
		$(addprefix sim/,npu-sim.so npu-engine-fpga-256.so fpga-256.dtb soc-256.dtb)
	$(BUILD)/demo/fashion demo/fashion_int8.tflite $(DEVICE)

test-build:
	@scripts/install-packages build sim guest demo test
	@$(MAKE) --no-print-directory reconfigure all

test: test-build ## Run the tests, with the driver's in a guest kernel
	$(MESON_TEST)

test-delegate: all tools ## Test the delegate in LiteRT from PyPI
	NPU_BUILD=$(BUILD) $(TOOLS)/python -B -m unittest discover -v -s tests/delegate

test-delegate-armhf: tools ## Test it in PyPI's tflite-runtime on 32-bit Arm, under qemu-user (VERSIONS)
	@scripts/install-packages build sim armhf armhf-sim
	BUILD=$(BUILD)/armhf-sim JOBS=$(JOBS) PIP=$(TOOLS)/pip tests/delegate/run-armhf $(VERSIONS)

test-peer: tools ## Test the benchmark's use of Arm's Vela from PyPI
	$(TOOLS)/python -B tests/bench/test_peer.py --verbose

test-tensorflow: test-build tensorflow ## Compare 1,000 random models with TensorFlow's kernels (SEED)
	rm -rf $(BUILD)/tensorflow-cases
	$(MAKE_CASES) $(BUILD)/tensorflow-cases --count 1000 --seed $(or $(SEED),1)
	$(BUILD)/tests/reference/test-reference $(BUILD)/tensorflow-cases
	$(BUILD)/tests/reference/test-reference $(BUILD)/tensorflow-cases $(DEVICE)

test-onnx: test-build onnx-models ## Compare ONNX models with PyTorch and ONNX Runtime from PyPI
	$(PYTORCH) tests/onnx/node_cases.py --generated
	$(PYTORCH) tests/onnx/test_against_runtime.py
	ONNX_MODELS=$(CACHE)/onnx $(PYTORCH) tests/onnx/test_trained.py

test-accuracy: test-build onnx-models tensorflow ## Quantise trained models, and compare with other tools (ARGS=--help)
	@scripts/install-packages accuracy
	@scripts/install-venv quantizers tests/quantize/trained/requirements.txt
	$(CACHE)/quantizers/bin/python -B tests/quantize/trained/accuracy.py $(NPU) $(CACHE) $(ARGS)

test-arm64: ## Run the graph's and the CPU back end's tests on arm64, under qemu-user
	@$(MAKE) --no-print-directory cross ARCH=arm64
	meson test -C $(BUILD)/arm64 --print-errorlogs --num-processes $(JOBS) \
		--suite graph --suite cpu --suite reference

test-armhf: ## Run the API's tests on 32-bit Arm, under qemu-user
	@$(MAKE) --no-print-directory cross ARCH=armhf
	meson test -C $(BUILD)/armhf --print-errorlogs --num-processes $(JOBS) \
		$(foreach name,async device model request storage,'$(name) on cpu')

test-stock-kernels: qemu-build ## Boot Debian's 6.1 and 6.12 for arm64 and armhf in QEMU, with the RTL
	@scripts/install-packages guest module arm64 armhf
	ninja -C $(BUILD) -j $(JOBS) sim/npu-engine-fpga-256.so sim/fpga-256.dtb tests/kselftest/kselftest.h
	JOBS=$(JOBS) tests/qemu/stock-kernels $(BUILD)

test-board-kernel: qemu-build board-kernel ## Boot BOARD's own kernel on QEMU's Zynq or ZynqMP, with the RTL
	@$(MAKE) --no-print-directory cross ARCH=$(if $(filter pynq-z2,$(BOARD)),armhf,arm64)
	ninja -C $(BUILD) -j $(JOBS) sim/npu-engine-$(BOARD).so sim/$(BOARD).dtb
	tests/qemu/board-kernel $(BUILD) $(BOARD)

test-verilog: test-build verilog ## Check that BOARD's plain Verilog gives the RTL's bytes and cycles
	@scripts/install-packages verilog
	tests/verilog/run $(BUILD) $(BOARD)

test-axi: cocotb ## Test the AXI ports against cocotbext-axi from PyPI (ENGINE, SEED)
	$(COCOTB_TEST) axi $(BUILD)/axi $(ENGINE)

test-glue: cocotb ## Test the processor glue of "make bitstream" against cocotbext-axi (ENGINE, SEED)
	$(COCOTB_TEST) zynq7000 $(BUILD)/glue $(ENGINE)

test-four-states: cocotb yosys ## Check under Icarus that no X reaches a port (ENGINE, SEED)
	$(COCOTB_TEST) four_states $(BUILD)/four-states $(ENGINE)

formal: yosys ## Prove the DMA's AXI rules and the MMU's permission check (ARGS=--help)
	PATH="$(CACHE)/yosys/bin:$$PATH" tests/formal/prove.py $(ARGS)

kselftest: test-build ## Run the driver's tests in a guest kernel
	$(MESON_TEST) --verbose --suite kselftest

kselftest-newest: test-build ## The same on Debian's newest kernel source
	$(NEWEST_SOURCE) $(TEST_GUEST) --memory 256M -- $(KSELFTESTS)

kselftest-smp: test-build ## The same with two CPUs and preemption, then random ioctls (SEED)
	$(NEWEST_SOURCE) $(TEST_GUEST) --smp --memory 256M -- $(KSELFTESTS)
	$(NEWEST_SOURCE) $(TEST_GUEST) --smp --memory 512M -- $(RANDOM_IOCTLS)

module-builds: ## Build the driver against Debian's 6.1 and 6.12 headers (KERNELS=pattern)
	@scripts/install-packages guest module
	tests/kselftest/debian-kernels build '$(or $(KERNELS),.)'

random-graphs: test-build ## Compare the RTL with the CPU on 12,000 random graphs (SEED)
	printf '%s\n' fpga-256 soc-256 fpga-64 pynq-z2 ultra96 kv260 | awk -v seed=$(or $(SEED),1) \
		'{ first = 12000 * seed + 2000 * (NR - 1); \
		   print "sim:" $$1, first, 1320, 12; print "sim:" $$1, first + 1320, 40, 48; \
		   print "sim:" $$1, first + 1360, 7, "ring"; \
		   print "sim:" $$1, first + 1367, 270, "2^14"; print "sim:" $$1, first + 1637, 30, "2^16"; \
		   print "sim:" $$1, first + 1667, 100, "lines"; \
		   print "sim:" $$1, first + 1767, 200, 12, "mixed"; \
		   print "sim:" $$1, first + 1967, 33, "2^14", "mixed" }' | \
		NPU_SIM_STALL_PERCENT=25 NPU_SIM_RANDOM_START=1 NPU_SIM_CLEAR_PERIOD=2 \
		xargs -t -L 1 -P $(JOBS) $(BUILD)/tests/random/random-graphs

fuzz-streams: test-build ## Run 100,000 random command streams on BOARD's RTL (SEED)
	$(BUILD)/tests/sim/streams $(BUILD)/sim/$(BOARD).dtb 100000 $(SEED)
	$(BUILD)/tests/sim/residue $(BUILD)/sim/$(BOARD).dtb 5000 $(SEED)

fuzz-ioctls: test-build ## Make random ioctls in the debug guest for 10 minutes (SEED)
	$(TEST_GUEST) --debug --memory 512M -- $(RANDOM_IOCTLS)

soak: test-build ## Run 10,000 inferences in the guest amid faults and kills (SEED)
	$(BUILD)/sim/npu-guest --board $(BUILD)/tests/sim/soak.dtb -- $(BUILD)/tests/sim/soak 10000 $(SEED)

conformance: test-build ## Run the JSON cases under CASES on DEVICE
	@$(BUILD)/tests/conformance/npu-conformance -d $(DEVICE) $(CASES)

corpus: test-build ## Run the models under MODELS on DEVICE, and compare with their outputs
	NPU_BUILD=$(BUILD) tests/cli/corpus.py -d $(DEVICE) $(MODELS)

conv-lists: test-build ## Run the benchdnn lists under LISTS in every direction, on cpu and DEVICE
	tests/primitive/lists.py $(NPU) $(LISTS) -d cpu $(ARGS)
	tests/primitive/lists.py $(NPU) $(LISTS) -d $(DEVICE) $(ARGS)

conv-bench: test-build ## Time the lists in LISTS against oneDNN, and count their cycles on DEVICE
	$(BUILD)/tests/primitive/onednn --mb=1 --mode=P $(addprefix --batch=,$(LISTS))
	$(BUILD)/tests/primitive/onednn --threads=2 --mb=1 --mode=P $(addprefix --batch=,$(LISTS))
	for list in $(LISTS); do \
		$(NPU) conv -d $(DEVICE) --mb=1 --mode=P --dir=FWD_B --cfg=u8s8u8s32 \
			--attr="oscale=common:0.01;post_ops='relu'" --batch=$$list || exit; \
		for run in BWD_D:s32s8u8s32 BWD_W:u8s32s8s32 BWD_WB:u8s32s8s32; do \
			$(NPU) conv -d $(DEVICE) --mb=1 --mode=P --dir=$${run%:*} --cfg=$${run#*:} \
				--batch=$$list || exit; \
		done; \
	done

tsan: test-build ## Run the API's threaded tests under ThreadSanitizer
	@test -f $(BUILD)/tsan/build.ninja || meson setup $(BUILD)/tsan -Db_sanitize=thread -Dsim_engines=256
	ninja -C $(BUILD)/tsan -j $(JOBS) runtime-threads
	meson test -C $(BUILD)/tsan --no-rebuild --print-errorlogs --suite threads

coverage: tools ## Measure the lines of lib/ and hw/rtl that the tests reach
	@scripts/install-packages build sim guest demo test coverage
	BUILD=$(BUILD)/coverage ENGINES=$(ENGINES) JOBS=$(JOBS) PYTHON=$(TOOLS)/python tests/coverage

planted-faults: test-build ## Check that the tests catch faults planted in each part (ARGS=--help)
	tests/faults/plant.py --build $(BUILD) $(ARGS)

fuzz: ## Fuzz each parser
	@scripts/install-packages build fuzz
	tests/fuzz/run

lint: test-build tools ## Check style and run the static analysers (CHECKS, FILES)
	@scripts/install-packages lint manual
	@PATH="$$PATH:$(TOOLS)" BUILD=$(BUILD) CHECKS="$(CHECKS)" scripts/lint $(FILES)

bench: all tools ## Print the benchmark tables (ARGS=--help for the options)
	@scripts/install-packages bench
	$(TOOLS)/python tests/bench/bench.py --build $(BUILD) $(ARGS)

bench-arm: all tools ## Count the CPU back end's instructions on Arm, beside LiteRT's (ARGS=--help)
	@$(MAKE) --no-print-directory cross ARCH=arm64
	@$(MAKE) --no-print-directory cross ARCH=armhf
	$(TOOLS)/python tests/bench/arm_instructions.py --build $(BUILD) $(ARGS)

synth: tools yosys ## Synthesise BOARD and write build/synth/BOARD.json
	PATH="$(CACHE)/yosys/bin:$$PATH:$(TOOLS)" hw/synth/synth.py $(BOARD) $(ARGS)

verilog: yosys ## Write BOARD's engine as one Verilog-2001 file in build/verilog
	PATH="$(CACHE)/yosys/bin:$$PATH" hw/synth/verilog.py $(BOARD) $(BUILD)/verilog

bitstream: yosys nextpnr ## Build BOARD=pynq-z2's bitstream and overlay with open tools (ENGINE)
	PATH="$(CACHE)/yosys/bin:$(CACHE)/nextpnr/bin:$$PATH" hw/synth/bitstream.py $(BOARD) \
		$(BUILD)/$(BOARD) $(CACHE)/nextpnr/root $(ENGINE:%=--engine %)

board-kernel: ## Cross-build a mainline kernel and tree for BOARD, with the driver, in build/BOARD
	JOBS=$(JOBS) hw/boards/linux/build $(BOARD) $(BUILD)/$(BOARD)

manual: configure ## Build the manual in build/manual
	@scripts/install-packages manual
	BUILD=$(BUILD) CHECKS=manual scripts/lint

cross: ## Cross-build for ARCH (arm64 or armhf): build/ARCH/root, and an archive for any board
	JOBS=$(JOBS) scripts/cross-build $(ARCH) $(BUILD)/$(ARCH) --prefix $(PREFIX)

packages: ## Build Debian packages of the last commit in build/packages
	@scripts/install-packages build sim demo packages
	rm -rf $(BUILD)/packages
	mkdir -p $(BUILD)/packages
	git archive --prefix=source/ HEAD | tar -x -C $(BUILD)/packages
	cd $(BUILD)/packages/source && dpkg-buildpackage --build=binary --no-sign -J$(JOBS)
	lintian --fail-on error $(BUILD)/packages/*.changes

wheel: ## Build a wheel of the Python package in build/wheels (ENGINES, ARCH=arm64 or armhf)
	@scripts/install-packages build $(if $(ENGINES),sim $(WHEEL_ARCH:=-sim))
	@scripts/install-venv wheel python/requirements.txt
	PATH="$(CACHE)/wheel/bin:$$PATH" JOBS=$(JOBS) \
		python/build-wheel $(BUILD)/wheels '$(ENGINES)' $(WHEEL_ARCH)

test-wheel: wheel ## Test that wheel in a Debian with only Python, under qemu-user for an ARCH
	tests/python/run-wheel $(BUILD)/wheels $(WHEEL_ARCH)

examples: all pytorch ## Run the Python examples on the RTL, with trained models from Hugging Face
	$(CACHE)/pytorch/bin/pip install --quiet -r python/examples/requirements.txt
	PYTHONPATH=$(abspath $(BUILD))/python:$$PYTHONPATH $(PYTORCH) tests/python/test_examples.py -v

bench-python: test-build ## Time what Python adds to a repeated run (MODEL)
	PYTHONPATH=$(BUILD)/python:$$PYTHONPATH /usr/bin/python3 -B tests/python/overhead.py $(MODEL)

spec: ## Generate the register and command definitions from hw/spec
	hw/spec/generate.py

record-cycles: test-build ## Record today's cycles as those that "make test" holds the engine to
	NPU_BUILD=$(BUILD) /usr/bin/python3 -B tests/cycles/test_cycles.py --record

reference-cases: tensorflow ## Write the stored test model of each operator and type
	$(MAKE_CASES) tests/reference/models --length 2 --largest 1500

delegate-models: tensorflow ## Write the delegate's test models with Keras's converter
	$(CACHE)/tensorflow/bin/python -B tests/delegate/make_models.py

onnx-table: test-build pytorch ## Write the manual's table of ONNX operators
	NPU_BUILD=$(BUILD) /usr/bin/python3 -B tests/onnx/node_cases.py --counts $(BUILD)/onnx-debian.json
	$(PYTORCH) tests/onnx/node_cases.py --generated --counts $(BUILD)/onnx-newest.json
	$(PYTORCH) tests/onnx/operator_table.py $(BUILD)/onnx-debian.json $(BUILD)/onnx-newest.json

onnx-models: pytorch
	$(PYTORCH) tests/onnx/export_trained.py $(CACHE)/onnx
	$(PYTORCH) tests/onnx/export_architectures.py $(CACHE)/onnx
	$(PYTORCH) tests/onnx/quantize_trained.py $(CACHE)/onnx

pytorch:
	@scripts/install-venv pytorch tests/onnx/requirements.txt

nextpnr:
	@scripts/install-packages bitstream
	@scripts/install-nextpnr

qemu-build:
	@scripts/install-packages build sim guest qemu
	@$(MAKE) --no-print-directory reconfigure
	ninja -C $(BUILD) -j $(JOBS) tests/qemu/npu-qemu.so

cocotb:
	@scripts/install-packages build sim axi
	@scripts/install-venv cocotb tests/axi/requirements.txt

tensorflow:
	@scripts/install-venv tensorflow scripts/requirements-tensorflow.txt

tools:
	@scripts/install-venv venv scripts/requirements.txt

yosys:
	@scripts/install-yosys

clean: ## Remove the build folder
	rm -rf $(BUILD)
