// SPDX-License-Identifier: MIT
/*
 * A plugin for qemu-user that counts a program's instructions. It prints the count so far when the
 * program gives a system call MARK as its first argument, and when it ends. Debian ships no header
 * for plugins, so the few calls are declared here. They are those of QEMU 7.
 */
#include <inttypes.h>
#include <stdio.h>

#define MARK 0x6e7075

struct block;

extern void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id,
						  void (*callback)(uint64_t, struct block *));
extern void qemu_plugin_register_vcpu_tb_exec_cb(struct block *block,
						 void (*callback)(unsigned int, void *), int flags,
						 void *context);
extern void qemu_plugin_register_vcpu_syscall_cb(uint64_t id,
						 void (*callback)(uint64_t, unsigned int, int64_t,
								  uint64_t));
extern void qemu_plugin_register_atexit_cb(uint64_t id, void (*callback)(uint64_t, void *),
					   void *context);
extern size_t qemu_plugin_tb_n_insns(const struct block *block);

int qemu_plugin_version = 1;
static uint64_t instructions;

static void add_block(unsigned int cpu, void *count)
{
	instructions += (uintptr_t)count;
}

static void watch_block(uint64_t id, struct block *block)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the context is the count
	qemu_plugin_register_vcpu_tb_exec_cb(block, add_block, 0,
					     (void *)qemu_plugin_tb_n_insns(block));
}

static void report(uint64_t id, void *context)
{
	fprintf(stderr, "instructions %" PRIu64 "\n", instructions);
}

static void watch_call(uint64_t id, unsigned int cpu, int64_t number, uint64_t first)
{
	if (first == MARK)
		report(id, NULL);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	qemu_plugin_register_vcpu_tb_trans_cb(id, watch_block);
	qemu_plugin_register_vcpu_syscall_cb(id, watch_call);
	qemu_plugin_register_atexit_cb(id, report, NULL);
	return 0;
}
