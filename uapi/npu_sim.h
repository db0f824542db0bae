/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The simulated device: a module to dlopen() that stands in for open(), ioctl() and mmap() on a
 * device node. Each open is a whole board with one client. Every call is thread-safe.
 */
#ifndef NPU_SIM_H
#define NPU_SIM_H

#include <stddef.h>
#include <stdint.h>

/* In LIBDIR/npu/ when installed, and in sim/ of a build folder. Load it with RTLD_NODELETE. */
#define NPU_SIM_MODULE "npu-sim.so"
/* The module's one symbol, a const struct npu_sim_ops. */
#define NPU_SIM_SYMBOL "npu_sim_ops_v1"
#define NPU_SIM_DEFAULT_BOARD "fpga-256"

struct npu_sim;

/* Calls that return int give 0 or a negative errno. */
struct npu_sim_ops {
	/* @board is a board's name or the path of a .dtb. On failure @why holds the reason. */
	int (*open)(const char *board, struct npu_sim **sim, char *why, size_t why_size);
	/* Abandons unfinished jobs, and frees every buffer and mapping. */
	void (*close)(struct npu_sim *sim);
	/*
	 * The ioctls of npu_accel.h, and the core's VERSION, GEM_CLOSE, PRIME_* and SYNCOBJ_*.
	 * Any file that can be mapped stands for a dma-buf, and any that can be polled for a sync
	 * file. Jobs run on a thread of the simulator's own, in the order of submission.
	 */
	int (*ioctl)(struct npu_sim *sim, unsigned long request, void *argument);
	/* Maps a buffer for reading and writing. The mapping outlives the handle. */
	int (*mmap)(struct npu_sim *sim, uint64_t mmap_offset, size_t size, void **address);
	int (*munmap)(struct npu_sim *sim, void *address, size_t size);
	/* The @index-th board whose engine is built. NULL comes with errno, 0 past the last. */
	const char *(*board_name)(unsigned int index);
};

#endif
