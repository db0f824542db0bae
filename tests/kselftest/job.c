// SPDX-License-Identifier: MIT
/* The test client's jobs: their command streams, and running them. */
#include <errno.h>
#include <sys/param.h>

#include "client.h"

#define COMMAND_BYTES (4 * PAGE)
#define CHUNK_BYTES 32768
#define PATIENCE (120000 * MS)

void job_init(struct client *client, struct job *job, const struct buffer *from,
	      const struct buffer *to)
{
	*job = (struct job){ .commands =
				     buffer_create(client, COMMAND_BYTES, DRM_NPU_BO_READ_ONLY) };
	if (from)
		job->regions[0].handle = from->handle;
	if (to)
		job->regions[1] = (struct drm_npu_region){ to->handle, DRM_NPU_REGION_WRITE, 0 };
	job->submit.command_handle = job->commands.handle;
	job->submit.regions = USER_ARRAY(job->regions, DRM_NPU_MAX_REGIONS);
}

void count_command(struct npu_header *issued, enum npu_unit unit)
{
	issued->wait_weight += unit == NPU_UNIT_WEIGHT;
	issued->wait_load += unit == NPU_UNIT_LOAD;
	issued->wait_compute += unit == NPU_UNIT_COMPUTE;
	issued->wait_store += unit == NPU_UNIT_STORE;
}

static void job_append(struct job *job, enum npu_unit unit, uint8_t *command, size_t size)
{
	struct npu_header *issued = &job->issued;

	MUST(job->submit.command_size + size <= job->commands.size);
	issued->unit = unit;
	npu_header_encode(command, issued);
	memcpy(job->commands.bytes + job->submit.command_size, command, size);
	job->submit.command_size += size;
	count_command(issued, unit);
}

void job_transfer(struct job *job, enum npu_unit unit, struct npu_transfer transfer)
{
	uint8_t command[NPU_TRANSFER_BYTES];

	MUST(npu_transfer_encode(command, &transfer));
	job_append(job, unit, command, sizeof(command));
}

void job_compute(struct job *job, struct npu_compute compute)
{
	uint8_t command[NPU_COMPUTE_BYTES];

	MUST(npu_compute_encode(command, &compute));
	job_append(job, NPU_UNIT_COMPUTE, command, sizeof(command));
}

void job_copy(struct job *job, size_t size)
{
	for (size_t at = 0; at < size; at += CHUNK_BYTES) {
		struct npu_transfer chunk = { .offset = at };

		chunk.run_last = MIN(size - at, CHUNK_BYTES) - 1;
		job_transfer(job, NPU_UNIT_LOAD, chunk);
		chunk.region = 1;
		job_transfer(job, NPU_UNIT_STORE, chunk);
	}
}

void job_spin(struct job *job, uint32_t cycles)
{
	struct npu_transfer pages = { .run_last = PAGE - 1, .inner_last = cycles / (PAGE / 8) };

	job_transfer(job, NPU_UNIT_LOAD, pages);
}

void job_wait_for(struct job *job, uint32_t syncobj, uint64_t point)
{
	job->in = (struct drm_npu_sync){ .handle = syncobj, .point = point };
	job->submit.in_syncs = USER_ARRAY(&job->in, 1);
}

void job_signal(struct job *job, uint32_t syncobj, uint64_t point)
{
	job->out = (struct drm_npu_sync){ .handle = syncobj, .point = point };
	job->submit.out_syncs = USER_ARRAY(&job->out, 1);
}

int job_submit(struct client *client, struct job *job)
{
	int error = buffer_try_sync(client, &job->commands, DRM_NPU_TO_DEVICE);

	return error ? error : client_ioctl(client, DRM_IOCTL_NPU_SUBMIT, &job->submit);
}

int job_wait(struct client *client, const struct job *job, int64_t timeout_ns,
	     struct drm_npu_result *result)
{
	struct drm_npu_wait wait = { .job = job->submit.job, .deadline_ns = now_ns() + timeout_ns };
	int error = client_ioctl(client, DRM_IOCTL_NPU_WAIT, &wait);

	if (result)
		*result = wait.result;
	return error;
}

struct drm_npu_result job_finish(struct client *client, const struct job *job)
{
	struct drm_npu_result result;

	MUST(!job_wait(client, job, PATIENCE, &result));
	return result;
}

struct drm_npu_result job_run(struct client *client, struct job *job)
{
	MUST(!job_submit(client, job));
	return job_finish(client, job);
}

void job_await_start(struct client *client, const struct job *job)
{
	struct drm_npu_result result;

	do
		MUST(job_wait(client, job, MS, &result) == -ETIME);
	while (!result.counters[0]);
}

bool engine_is_exact(struct client *client, uint64_t seed)
{
	enum {
		TABLE = 256,
		CHANNELS = 37,
		PIXELS = 50,
		BYTES = CHANNELS * PIXELS,
		OUT = 8192
	};
	struct buffer from = buffer_create(client, PAGE, 0), to = buffer_create(client, PAGE, 0);
	const struct npu_compute look_up = {
		.mode = NPU_MODE_SUM,
		.use_table = 1,
		.round_once = 1,
		.common_scale = 1,
		.channels_last = CHANNELS - 1,
		.columns_last = PIXELS - 1,
		.a_size = BYTES,
		.a_tile_step = client_query(client).array >> 8 & 0xff,
		.y_limit = 1,
		.x_step = CHANNELS,
		.x_limit = BYTES,
		.out_address = OUT,
		.out_column_step = CHANNELS,
		.out_max = 255,
		.multiplier = 1 << 30,
		.shift = 30 - NPU_MIN_SHIFT,
	};
	struct job job;
	bool exact;

	buffer_fill(client, &from, seed);
	job_init(client, &job, &from, &to);
	job_transfer(&job, NPU_UNIT_LOAD,
		     (struct npu_transfer){ .run_last = TABLE - 1, .special = 1 });
	job_transfer(&job, NPU_UNIT_LOAD,
		     (struct npu_transfer){ .run_last = BYTES - 1, .offset = TABLE });
	job_compute(&job, look_up);
	job_transfer(&job, NPU_UNIT_STORE,
		     (struct npu_transfer){ .run_last = BYTES - 1, .chip = OUT, .region = 1 });
	exact = !job_run(client, &job).fault;

	buffer_sync(client, &to, DRM_NPU_FROM_DEVICE);
	for (size_t i = 0; i < PAGE; i++)
		exact &= to.bytes[i] == (i < BYTES ? from.bytes[from.bytes[TABLE + i]] : 0);
	buffer_destroy(client, &job.commands);
	buffer_destroy(client, &from);
	buffer_destroy(client, &to);
	return exact;
}
