// SPDX-License-Identifier: MIT
/*
 * Preloaded into QEMU, this adds the RTL to an Arm machine as a plain platform device. Debian's
 * QEMU exports its internal functions for its own modules. They are no stable interface, so only
 * the tests use this.
 *
 * NPU_QEMU_DEVICE is "REGISTERS SPI RAM_BASE BOARD", and NPU_QEMU_SIM is the simulator's folder.
 * The machine's RAM must be the memory backend with the ID "ram".
 */
#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "hw/spec/npu_regs.h"
#include "sim/engine.h"

#define SLICE_CYCLES 256

/* The leading members of QEMU's structures. Zeros are the defaults for the rest. */
struct qemu_notifier {
	void (*notify)(struct qemu_notifier *notifier, void *data);
	void *rest[2];
};

struct qemu_region_ops {
	uint64_t (*read)(void *context, uint64_t offset, unsigned int size);
	void (*write)(void *context, uint64_t offset, uint64_t value, unsigned int size);
	void *rest[16];
};

void qemu_add_machine_init_done_notifier(struct qemu_notifier *notifier);
void *object_resolve_path_type(const char *path, const char *type, bool *ambiguous);
void *host_memory_backend_get_memory(void *backend);
void *get_system_memory(void);
void *memory_region_get_ram_ptr(void *region);
uint64_t memory_region_size(void *region);
void memory_region_init_io(void *region, void *owner, const struct qemu_region_ops *ops,
			   void *context, const char *name, uint64_t size);
void memory_region_add_subregion_overlap(void *parent, uint64_t address, void *region,
					 int priority);
void *qdev_get_gpio_in(void *device, int line);
void qemu_set_irq(void *irq, int level);
void qemu_set_fd_handler(int fd, void (*readable)(void *), void (*writable)(void *), void *context);

static struct npu_board board;
static struct npu_engine engine;
static uint8_t *ram;
static uint64_t ram_base, ram_bytes;
static void *irq;
static int irq_event;

/* The lock guards the engine and @busy. A CPU that waits for it goes before the next slice. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t started = PTHREAD_COND_INITIALIZER;
static atomic_int waiters;
static bool busy;

static uint8_t *find_page(void *context, uint64_t page, bool write)
{
	uint64_t offset = page * NPU_PAGE_SIZE - ram_base;

	(void)context;
	(void)write;
	return offset < ram_bytes ? ram + offset : NULL;
}

/* Time passes only while the engine has work, and QEMU's threads hear of its end by an event. */
static void *run_engine(void *unused)
{
	for (;;) {
		while (waiters)
			sched_yield();
		pthread_mutex_lock(&lock);
		while (!busy)
			pthread_cond_wait(&started, &lock);
		busy = !npu_engine_run(&engine, SLICE_CYCLES) &&
		       npu_engine_read(&engine, NPU_REG_STATE) & NPU_STATE_BUSY;
		if (npu_engine_violation(&engine))
			errx(1, "the engine broke a bus rule: %s", npu_engine_violation(&engine));
		if (!busy)
			eventfd_write(irq_event, 1);
		pthread_mutex_unlock(&lock);
	}
	return unused;
}

/* These two are called with QEMU's big lock held, as qemu_set_irq() needs. */
static void enter(void)
{
	waiters++;
	pthread_mutex_lock(&lock);
	waiters--;
}

static void leave(void)
{
	static bool level;

	if (level != engine.pins.irq) {
		level = engine.pins.irq;
		qemu_set_irq(irq, level);
	}
	pthread_mutex_unlock(&lock);
}

static void pass_on_irq(void *context)
{
	eventfd_t count;

	(void)context;
	eventfd_read(irq_event, &count);
	enter();
	leave();
}

static uint64_t read_register(void *context, uint64_t offset, unsigned int size)
{
	uint32_t value;

	(void)context;
	(void)size;
	enter();
	value = npu_engine_read(&engine, offset);
	leave();
	return value;
}

static void write_register(void *context, uint64_t offset, uint64_t value, unsigned int size)
{
	(void)context;
	(void)size;
	enter();
	npu_engine_write(&engine, offset, value);
	if (offset == NPU_REG_CONTROL) {
		busy = true;
		pthread_cond_signal(&started);
	}
	leave();
}

static void open_engine(const char *folder, const char *name)
{
	char text[PATH_MAX];
	struct npu_why why = { text, sizeof(text) };

	if (npu_board_load(&board, folder, name, why) ||
	    npu_engine_open(&engine, folder, &board.engines[0],
			    (struct npu_memory_map){ find_page, NULL }, why))
		errx(1, "%s", text);
}

static void add_device(struct qemu_notifier *notifier, void *data)
{
	static const struct qemu_region_ops ops = { .read = read_register,
						    .write = write_register };
	static _Alignas(16) uint8_t region[2048];
	const char *settings = getenv("NPU_QEMU_DEVICE"), *folder = getenv("NPU_QEMU_SIM");
	void *backend = object_resolve_path_type("/objects/ram", "memory-backend", NULL);
	void *gic = object_resolve_path_type("", "arm_gic", NULL);
	uint64_t registers;
	pthread_t thread;
	char name[64];
	int spi;

	(void)notifier;
	(void)data;
	/* NOLINTNEXTLINE(cert-err34-c): the tests' own scripts write these numbers */
	if (!settings || !folder ||
	    sscanf(settings, "%" SCNx64 " %d %" SCNx64 " %63s", &registers, &spi, &ram_base,
		   name) != 4)
		errx(2, "NPU_QEMU_DEVICE or NPU_QEMU_SIM is wrong");
	if (!backend || !gic)
		errx(1, "the machine needs one GICv2, and a memory backend called ram");
	ram = memory_region_get_ram_ptr(host_memory_backend_get_memory(backend));
	ram_bytes = memory_region_size(host_memory_backend_get_memory(backend));
	open_engine(folder, name);

	memory_region_init_io(region, NULL, &ops, NULL, "npu", NPU_PAGE_SIZE);
	memory_region_add_subregion_overlap(get_system_memory(), registers, region, 1);
	irq = qdev_get_gpio_in(gic, spi);
	irq_event = eventfd(0, EFD_NONBLOCK);
	if (irq_event < 0 || pthread_create(&thread, NULL, run_engine, NULL))
		errx(1, "cannot start the engine's thread");
	qemu_set_fd_handler(irq_event, pass_on_irq, NULL, NULL);
}

__attribute__((constructor)) static void await_machine(void)
{
	static struct qemu_notifier notifier = { .notify = add_device };

	qemu_add_machine_init_done_notifier(&notifier);
}
