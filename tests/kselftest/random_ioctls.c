// SPDX-License-Identifier: MIT
/*
 * Usage: random_ioctls SECONDS [SEED]
 * Threads make ioctls that are valid or nearly so, on files that they share and now and then
 * replace. The debug kernel is the judge. Afterwards each engine must still be exact.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "guest.h"
#include "sim/random.h"

#define THREADS 6
#define FILES 4
#define HANDLES 12

static struct client clients[FILES];
static int64_t end_ns;
static atomic_ulong calls, accepted, jobs;
static __thread uint64_t state;
/* An unbind during munmap() or a failing mmap() makes UML's own flush_tlb_mm() upset lockdep. */
static pthread_mutex_t unmapping = PTHREAD_MUTEX_INITIALIZER;

static uint32_t below(uint32_t limit)
{
	return npu_random(&state) % limit;
}

static uint32_t any_handle(void)
{
	return 1 + below(HANDLES);
}

static void maybe_damage(void *bytes, size_t size)
{
	if (!below(12))
		((uint8_t *)bytes)[below(size)] ^= 1 << below(8);
}

static int call(struct client *client, unsigned long request, void *args)
{
	int error = client_ioctl(client, request, args);

	calls++;
	accepted += !error;
	return error;
}

/* For arguments whose pointers the kernel only reads, so that damage cannot reach us. */
static int call_damaged(struct client *client, unsigned long request, void *args)
{
	maybe_damage(args, _IOC_SIZE(request));
	return call(client, request, args);
}

static void write_stream(uint8_t *bytes)
{
	for (int i = 0; i < 8; i++, bytes += NPU_TRANSFER_BYTES) {
		struct npu_transfer transfer = { .run_last = below(600), .region = below(3) };
		struct npu_header header = { .unit = i % 2 ? NPU_UNIT_STORE : NPU_UNIT_LOAD };

		transfer.offset = below(8) ? below(2000) : below(1 << 17);
		npu_transfer_encode(bytes, &transfer);
		npu_header_encode(bytes, &header);
		maybe_damage(bytes, NPU_TRANSFER_BYTES);
	}
}

static void close_buffer(struct client *client, uint32_t handle)
{
	struct drm_gem_close args = { .handle = handle };

	call(client, DRM_IOCTL_GEM_CLOSE, &args);
}

static void create_buffer(struct client *client)
{
	struct drm_npu_bo_create args = { .size = 1 + below(5 * PAGE), .flags = !below(8) };
	uint8_t *bytes;

	if (!below(50))
		args.size = npu_random(&state) >> below(48);
	if (call(client, DRM_IOCTL_NPU_BO_CREATE, &args))
		return;
	pthread_mutex_lock(&unmapping);
	bytes = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, client->fd, args.mmap_offset);
	pthread_mutex_unlock(&unmapping);
	if (args.handle > HANDLES || args.size > 5 * PAGE)
		close_buffer(client, args.handle);
	if (bytes != MAP_FAILED) {
		write_stream(bytes);
		pthread_mutex_lock(&unmapping);
		munmap(bytes, PAGE);
		pthread_mutex_unlock(&unmapping);
	}
}

static void sync_buffer(struct client *client)
{
	struct drm_npu_range range = { any_handle(), 1 + below(2), below(PAGE), below(2 * PAGE) };
	struct drm_npu_bo_sync sync = { USER_ARRAY(&range, 1) };
	struct drm_npu_bo_info info = { .handle = any_handle() };

	maybe_damage(&range, sizeof(range));
	call_damaged(client, DRM_IOCTL_NPU_BO_SYNC, &sync);
	call_damaged(client, DRM_IOCTL_NPU_BO_INFO, &info);
}

static void share_buffer(struct client *client)
{
	struct drm_prime_handle args = { .handle = any_handle(), .flags = DRM_RDWR };
	struct client *other = &clients[below(FILES)];

	if (call(client, DRM_IOCTL_PRIME_HANDLE_TO_FD, &args))
		return;
	if (!call(other, DRM_IOCTL_PRIME_FD_TO_HANDLE, &args) && args.handle > HANDLES)
		close_buffer(other, args.handle);
	close(args.fd);
}

static void change_syncobj(struct client *client)
{
	struct drm_syncobj_create create = { .flags = below(4) != 0 };
	struct drm_syncobj_destroy destroy = { .handle = any_handle() };

	if (!call(client, DRM_IOCTL_SYNCOBJ_CREATE, &create) && create.handle > HANDLES) {
		call(client, DRM_IOCTL_SYNCOBJ_DESTROY, &destroy);
		destroy.handle = create.handle;
		call(client, DRM_IOCTL_SYNCOBJ_DESTROY, &destroy);
	}
}

static void pass_fence(struct client *client)
{
	struct drm_syncobj_handle args = {
		.handle = any_handle(),
		.flags = DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE,
	};

	if (call(client, DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD, &args))
		return;
	args.handle = any_handle();
	args.flags = DRM_SYNCOBJ_FD_TO_HANDLE_FLAGS_IMPORT_SYNC_FILE;
	call(&clients[below(FILES)], DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE, &args);
	close(args.fd);
}

static void submit(struct client *client)
{
	static atomic_ulong point;
	struct drm_npu_region regions[3];
	struct drm_npu_sync in = { any_handle(), 0, below(4) ? 0 : below(point + 1) };
	struct drm_npu_sync out = { any_handle(), 0, below(2) ? 0 : ++point };
	struct drm_npu_submit args = {
		.command_handle = any_handle(),
		.command_size = (1 + below(8)) * DRM_NPU_COMMAND_ALIGN,
		.regions = USER_ARRAY(regions, 3),
		.in_syncs = USER_ARRAY(&in, below(2)),
		.out_syncs = USER_ARRAY(&out, below(2)),
		.priority = below(3),
		.flags = below(2),
	};

	for (int i = 0; i < 3; i++)
		regions[i] = (struct drm_npu_region){ any_handle(), below(2), below(PAGE) };
	maybe_damage(regions, sizeof(regions));
	maybe_damage(&in, sizeof(in));
	maybe_damage(&args, sizeof(args));
	args.max_cycles = 1 + below(3000);
	jobs += !call(client, DRM_IOCTL_NPU_SUBMIT, &args);
}

static void wait_for_job(struct client *client)
{
	struct drm_npu_wait args = { .job = below(below(8) ? 8 : DRM_NPU_MAX_JOBS + 2) };

	maybe_damage(&args, sizeof(args));
	args.deadline_ns = below(2) ? 0 : now_ns() + below(20) * MS;
	call(client, DRM_IOCTL_NPU_WAIT, &args);
}

/* The old file closes as soon as the other threads' calls on it return. */
static void reopen(struct client *client, int engine)
{
	struct client fresh;

	if (client_try_open(&fresh, engine))
		return;
	dup2(fresh.fd, client->fd);
	close(fresh.fd);
}

static void replace_file(struct client *client)
{
	if (!below(30))
		reopen(client, below(2));
}

/*
 * Linux 6.12 keeps a GEM import mapped for DMA until its last file closes, unbound or not. Were the
 * new binding to import it too, DMA_API_DEBUG could not tell the two apart and would warn of a
 * sync.
 */
static void rebind(int engine)
{
	struct drm_npu_query query;

	pthread_mutex_lock(&unmapping);
	set_bound(engine, false);
	pthread_mutex_unlock(&unmapping);
	usleep(below(200000));
	for (int i = 0; i < FILES; i++)
		if (client_ioctl(&clients[i], DRM_IOCTL_NPU_QUERY, &query))
			reopen(&clients[i], !engine);
	usleep(100000);
	set_bound(engine, true);
}

static void close_any_buffer(struct client *client)
{
	close_buffer(client, any_handle());
}

static void *run(void *seed)
{
	static void (*const actions[])(struct client *) = {
		create_buffer,	create_buffer, close_any_buffer, sync_buffer, share_buffer,
		change_syncobj, pass_fence,    submit,		 submit,      submit,
		wait_for_job,	wait_for_job,  replace_file,
	};

	state = *(uint64_t *)seed;
	while (now_ns() < end_ns)
		actions[below(sizeof(actions) / sizeof(*actions))](&clients[below(FILES)]);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	uint64_t seeds[THREADS];

	MUST(argc > 1);
	state = argc > 2 ? atoll(argv[2]) : 1;
	end_ns = now_ns() + atoll(argv[1]) * 1000 * MS;
	for (int i = 0; i < FILES; i++)
		client_open(&clients[i], i % 2);
	for (int i = 0; i < THREADS; i++) {
		seeds[i] = npu_random(&state);
		MUST(!pthread_create(&threads[i], NULL, run, &seeds[i]));
	}
	while (now_ns() < end_ns) {
		usleep(below(3000000));
		rebind(below(2));
		for (int i = 0; i < 50; i++)
			replace_file(&clients[i % FILES]);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);

	for (int engine = 0; engine < 2; engine++) {
		struct client client;

		client_open(&client, engine);
		MUST(engine_is_exact(&client, 1));
	}
	printf("%lu ioctls, %lu accepted, %lu jobs\n", calls, accepted, jobs);
	MUST(jobs > 0);
	return 0;
}
