/* SPDX-License-Identifier: MIT */
/*
 * A small client of the ioctls, with command streams written by hand. It talks to the guest's
 * driver or, when NPU_TEST_SIM names the simulator's module, to that. Calls that return int give 0
 * or a negative errno; the others end the test if they fail.
 */
#ifndef NPU_TESTS_KSELFTEST_CLIENT_H
#define NPU_TESTS_KSELFTEST_CLIENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "compiler/emit/command.h"
#include "uapi/npu_accel.h"
#include "uapi/npu_sim.h"

#define PAGE 4096
#define MS 1000000LL
#define USER_POINTER(pointer) ((uint64_t)(uintptr_t)(pointer))
#define USER_ARRAY(entries, count) \
	((struct drm_npu_array){ USER_POINTER(entries), count, sizeof(*(entries)) })

#define MUST(condition) must(condition, #condition, __FILE__, __LINE__)
void must(bool condition, const char *text, const char *file, int line);

struct client {
	int fd;
	const struct npu_sim_ops *ops;
	struct npu_sim *sim;
};

struct buffer {
	uint32_t handle, address;
	size_t size;
	uint8_t *bytes;
};

/* Each command waits for all before it. Region 0 is the source and region 1 the destination. */
struct job {
	struct buffer commands;
	struct npu_header issued;
	struct drm_npu_region regions[DRM_NPU_MAX_REGIONS];
	struct drm_npu_sync in, out;
	struct drm_npu_submit submit;
};

/* A syncobj whose fence signals when the test says so. */
struct gate {
	int fd;
	uint32_t syncobj;
	uint32_t vgem_fence; /* or 0 */
};

int64_t now_ns(void);
bool on_sim(void);

int client_try_open(struct client *client, int engine);
void client_open(struct client *client, int engine);
void client_open_sim(struct client *client, const char *board);
void client_close(struct client *client);
/* Not retried after a signal. */
int client_ioctl(struct client *client, unsigned long request, void *args);
struct drm_npu_query client_query(struct client *client);

struct buffer buffer_create(struct client *client, size_t size, uint32_t flags);
/* Maps the buffer with this handle. */
struct buffer buffer_open(struct client *client, uint32_t handle);
struct buffer buffer_import(struct client *client, int fd);
int buffer_export(struct client *client, const struct buffer *buffer);
void buffer_unmap(struct client *client, const struct buffer *buffer);
void buffer_close_handle(struct client *client, const struct buffer *buffer);
void buffer_destroy(struct client *client, const struct buffer *buffer);
int buffer_try_sync(struct client *client, const struct buffer *buffer, uint32_t direction);
void buffer_sync(struct client *client, const struct buffer *buffer, uint32_t direction);
/* These sync too. Seed 0 stands for zeros. */
void buffer_fill(struct client *client, const struct buffer *buffer, uint64_t seed);
bool buffer_holds(struct client *client, const struct buffer *buffer, uint64_t seed);
void fill_bytes(uint8_t *bytes, size_t size, uint64_t seed);
bool bytes_hold(const uint8_t *bytes, size_t size, uint64_t seed);

/* Makes the next command wait for this one. */
void count_command(struct npu_header *issued, enum npu_unit unit);
void job_init(struct client *client, struct job *job, const struct buffer *from,
	      const struct buffer *to);
void job_transfer(struct job *job, enum npu_unit unit, struct npu_transfer transfer);
void job_compute(struct job *job, struct npu_compute compute);
void job_copy(struct job *job, size_t size);
/* Keeps the engine busy for about @cycles, reading the source. */
void job_spin(struct job *job, uint32_t cycles);
void job_wait_for(struct job *job, uint32_t syncobj, uint64_t point);
void job_signal(struct job *job, uint32_t syncobj, uint64_t point);
int job_submit(struct client *client, struct job *job);
int job_wait(struct client *client, const struct job *job, int64_t timeout_ns,
	     struct drm_npu_result *result);
struct drm_npu_result job_finish(struct client *client, const struct job *job);
struct drm_npu_result job_run(struct client *client, struct job *job);
/* Returns once the job's cycle counter has moved. */
void job_await_start(struct client *client, const struct job *job);
/* Whether a job that passes @seed's bytes through a look-up table gives exactly the right ones. */
bool engine_is_exact(struct client *client, uint64_t seed);

uint32_t syncobj_create(struct client *client);
int syncobj_wait(struct client *client, uint32_t syncobj, uint64_t point, int64_t timeout_ns);
int syncobj_export(struct client *client, uint32_t syncobj);
uint32_t syncobj_import(struct client *client, int sync_file);
struct gate gate_create(struct client *client);
void gate_open(const struct gate *gate);

#endif
