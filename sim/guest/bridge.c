// SPDX-License-Identifier: MIT
/*
 * Usage: npu-bridge BOARD [FOLDER KERNEL [ARGUMENT]...]
 * Starts a User-Mode Linux kernel in FOLDER, and is its board: the engines' registers and resets
 * on one virtio device, and their interrupts and clock gates on another. Ends with an error if the
 * RTL breaks a bus rule, or the driver does what would hang a real board. With BOARD alone, it
 * only checks that the board can be simulated.
 */
#include <err.h>
#include <libgen.h>
#include <linux/virtio_gpio.h>
#include <linux/virtio_pcidev.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hw/spec/npu_regs.h"
#include "sim/engine.h"
#include "sim/guest/lines.h"
#include "sim/guest/vhost.h"
#include "sim/random.h"

/* Offsets on the bus, as in sim-board.dtsi. */
#define ENGINE_STRIDE 0x10000
#define RESET_OFFSET 0x100000
#define SLICE_CYCLES 256

struct slot {
	struct npu_engine engine;
	bool lines[NPU_LINES_PER_ENGINE];
	bool in_reset, busy, losing_irq;
	bool irq_enabled, irq_armed;
	struct vhost_request irq_request;
};

static struct npu_board board;
static struct slot slots[NPU_BOARD_MAX_ENGINES];
static struct vhost_device bus, gpio;
static uint64_t random_state;
static pid_t guest;

static uint8_t *find_page(void *context, uint64_t page, bool write)
{
	(void)context;
	(void)write;
	return guest_bytes(page * NPU_PAGE_SIZE, NPU_PAGE_SIZE);
}

static void require_idle(struct slot *slot, const char *action)
{
	if (slot->busy && npu_engine_read(&slot->engine, NPU_REG_STATE) & NPU_STATE_BUSY)
		errx(1, "the driver %s an engine that was on the bus", action);
	slot->busy = false;
}

static uint32_t access_resets(bool write, uint32_t value)
{
	uint32_t state = 0;

	for (unsigned int i = 0; i < board.engine_count; i++) {
		struct slot *slot = &slots[i];

		if (write)
			slot->in_reset = value >> i & 1;
		if (write && slot->in_reset && slot->lines[NPU_LINE_CLOCK]) {
			require_idle(slot, "reset");
			npu_engine_reset(&slot->engine);
		}
		state |= slot->in_reset << i;
	}
	return state;
}

static uint32_t access_bus(uint64_t address, bool write, uint32_t value)
{
	uint32_t offset = address % ENGINE_STRIDE;
	struct slot *slot;

	if (address == RESET_OFFSET)
		return access_resets(write, value);
	if (address / ENGINE_STRIDE >= board.engine_count)
		return UINT32_MAX;
	slot = &slots[address / ENGINE_STRIDE];
	if (slot->in_reset || !slot->lines[NPU_LINE_CLOCK])
		errx(1, "the driver touched register %#x of an engine without clock or in reset",
		     offset);
	if (!write)
		return npu_engine_read(&slot->engine, offset);

	npu_engine_write(&slot->engine, offset, value);
	if (offset == NPU_REG_CONTROL && value & (NPU_CONTROL_START | NPU_CONTROL_CLEAR)) {
		slot->busy = true;
		slot->losing_irq =
			npu_random_one_in(&random_state, slot->engine.dram.setup.lost_irq_period);
	}
	return 0;
}

static void serve_bus(void)
{
	struct vhost_request request;

	while (vhost_pop(&bus.rings[0], &request)) {
		struct virtio_pcidev_msg message;
		uint32_t value;

		memcpy(&message, request.bytes, sizeof(message));
		memcpy(&value, request.bytes + sizeof(message), sizeof(value));
		value = access_bus(message.addr, message.op == VIRTIO_PCIDEV_OP_MMIO_WRITE, value);
		vhost_reply(&bus.rings[0], &request, &value, sizeof(value));
	}
	/* The guest polls for a read, and then collects the earlier writes too. */
	bus.rings[0].must_call = false;
}

static struct slot *slot_of(unsigned int line)
{
	return &slots[line / NPU_LINES_PER_ENGINE % board.engine_count];
}

static void set_line(unsigned int line, bool value)
{
	struct slot *slot = slot_of(line);
	const struct npu_setup *setup = &board.engines[slot - slots];
	struct npu_setup *live = &slot->engine.dram.setup;

	if (line % NPU_LINES_PER_ENGINE == NPU_LINE_CLOCK && !value)
		require_idle(slot, "stopped the clock of");
	slot->lines[line % NPU_LINES_PER_ENGINE] = value;
	live->bus_error_period = slot->lines[NPU_LINE_BUS_ERRORS] ? 1 : setup->bus_error_period;
	live->stall_percent = slot->lines[NPU_LINE_DEAD_BUS] ? 100 : setup->stall_percent;
}

static void serve_lines(void)
{
	struct vhost_request request;

	while (vhost_pop(&gpio.rings[0], &request)) {
		struct virtio_gpio_response response = { VIRTIO_GPIO_STATUS_OK, 0 };
		struct virtio_gpio_request message;
		struct slot *slot;
		unsigned int line;

		memcpy(&message, request.bytes, sizeof(message));
		slot = slot_of(message.gpio);
		line = message.gpio % NPU_LINES_PER_ENGINE;
		if (message.type == VIRTIO_GPIO_MSG_GET_DIRECTION)
			response.value = line == NPU_LINE_IRQ ? VIRTIO_GPIO_DIRECTION_IN
							      : VIRTIO_GPIO_DIRECTION_OUT;
		else if (message.type == VIRTIO_GPIO_MSG_GET_VALUE)
			response.value = slot->lines[line];
		else if (message.type == VIRTIO_GPIO_MSG_SET_VALUE)
			set_line(message.gpio, message.value);
		else if (message.type == VIRTIO_GPIO_MSG_IRQ_TYPE && line == NPU_LINE_IRQ)
			slot->irq_enabled = message.value != VIRTIO_GPIO_IRQ_TYPE_NONE;
		vhost_reply(&gpio.rings[0], &request, &response, sizeof(response));
	}

	/* The guest lends a buffer for each unmasked interrupt, and gets it back as it fires. */
	while (vhost_pop(&gpio.rings[1], &request)) {
		struct virtio_gpio_irq_request message;

		memcpy(&message, request.bytes, sizeof(message));
		if (message.gpio % NPU_LINES_PER_ENGINE != NPU_LINE_IRQ)
			continue;
		slot_of(message.gpio)->irq_request = request;
		slot_of(message.gpio)->irq_armed = true;
	}
}

static void update_irq(struct slot *slot)
{
	uint8_t status =
		slot->irq_enabled ? VIRTIO_GPIO_IRQ_STATUS_VALID : VIRTIO_GPIO_IRQ_STATUS_INVALID;

	slot->lines[NPU_LINE_IRQ] =
		slot->engine.pins.irq && !slot->losing_irq && !slot->lines[NPU_LINE_CUT_IRQ];
	if (slot->irq_armed && gpio.rings[1].enabled &&
	    (slot->lines[NPU_LINE_IRQ] || !slot->irq_enabled)) {
		vhost_reply(&gpio.rings[1], &slot->irq_request, &status, sizeof(status));
		slot->irq_armed = false;
	}
}

/* Time passes only for an engine that has work. Returns whether any has. */
static bool run_engines(void)
{
	bool any_busy = false;

	for (struct slot *slot = slots; slot < slots + board.engine_count; slot++) {
		struct npu_engine *engine = &slot->engine;

		if (slot->busy)
			slot->busy = !npu_engine_run(engine, SLICE_CYCLES) &&
				     npu_engine_read(engine, NPU_REG_STATE) & NPU_STATE_BUSY;
		if (npu_engine_violation(engine))
			errx(1, "the engine broke a bus rule: %s", npu_engine_violation(engine));
		update_irq(slot);
		any_busy |= slot->busy;
	}
	return any_busy;
}

static void open_board(const char *name)
{
	char self[PATH_MAX], text[PATH_MAX];
	struct npu_why why = { text, sizeof(text) };
	const char *folder;

	if (!realpath("/proc/self/exe", self))
		err(1, "/proc/self/exe");
	folder = dirname(self);
	if (npu_board_load(&board, folder, name, why))
		errx(1, "%s", text);
	for (unsigned int i = 0; i < board.engine_count; i++)
		if (npu_engine_open(&slots[i].engine, folder, &board.engines[i],
				    (struct npu_memory_map){ find_page, NULL }, why))
			errx(1, "%s", text);
	random_state = board.engines[0].seed;
}

/* The guest's processes are the host's too, and must end with the kernel that traces them. */
static void kill_guest(void)
{
	if (guest > 0)
		kill(-guest, SIGKILL);
}

static void stop(int number)
{
	kill_guest();
	_exit(128 + number);
}

static void start_kernel(char **arguments)
{
	guest = fork();
	if (guest < 0)
		err(1, "fork");
	if (guest) {
		atexit(kill_guest);
		signal(SIGTERM, stop);
		signal(SIGHUP, stop);
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		return;
	}
	/* It signals its whole process group as it ends. */
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	execv(arguments[0], arguments);
	err(1, "%s", arguments[0]);
}

static void serve(int kernel)
{
	for (;;) {
		bool busy = run_engines(), told = vhost_call(&gpio);
		struct pollfd files[] = {
			{ .fd = vhost_fd(&bus), .events = POLLIN },
			{ .fd = vhost_fd(&gpio), .events = POLLIN },
			{ .fd = kernel, .events = POLLIN },
		};

		poll(files, 3, busy ? 0 : told ? -1 : 1);
		if (files[2].revents)
			return;
		if (files[0].revents)
			vhost_serve(&bus);
		if (files[1].revents)
			vhost_serve(&gpio);
	}
}

int main(int argc, char **argv)
{
	struct virtio_gpio_config config = { 0 };
	char tree[PATH_MAX];
	siginfo_t end;
	int kernel;

	if (argc < 2)
		errx(2, "this is npu-guest's helper");
	if (argc < 4)
		unsetenv("NPU_SIM_TRACE");
	open_board(argv[1]);
	if (argc < 4)
		return 0;
	if (!realpath(board.path, tree) || chdir(argv[2]) || symlink(tree, "board.dtb"))
		err(1, "%s", argv[2]);

	config.ngpio = board.engine_count * NPU_LINES_PER_ENGINE;
	gpio.config = &config;
	gpio.config_size = sizeof(config);
	gpio.features = 1 << VIRTIO_GPIO_F_IRQ;
	gpio.kick = serve_lines;
	bus.kick = serve_bus;
	vhost_listen(&gpio, "lines.sock");
	vhost_listen(&bus, "bus.sock");

	start_kernel(argv + 3);
	kernel = pidfd_open(guest, 0);
	if (kernel < 0)
		err(1, "pidfd_open");
	serve(kernel);
	gpio.config = NULL;
	for (unsigned int i = 0; i < board.engine_count; i++)
		npu_engine_close(&slots[i].engine);
	/* It is left unreaped, so that its ID still names its group at exit. */
	return waitid(P_PID, guest, &end, WEXITED | WNOWAIT) || end.si_status;
}
