// SPDX-License-Identifier: MIT
/* Finding and opening devices, and what they say of themselves. */
#include <fcntl.h>

#include "device/job.h"
#include "runtime/request.h"
#include "tests/support/runtime.h"
#include "tests/support/stub_engine.h"

#define CROWD (DRM_NPU_MAX_JOBS + 20)

static void device_describes_itself(void **state)
{
	struct npu_performance speed;
	struct npu_device *other;

	assert_int_equal(npu_device_status(device), NPU_STATUS_AVAILABLE);
	assert_true(npu_device_supports(device, "CONV_2D", NPU_TENSOR_QUANT8_ASYMM));
	assert_true(npu_device_supports(device, "RELU1", NPU_TENSOR_FLOAT16));
	assert_false(npu_device_supports(device, "CONV_2D", NPU_TENSOR_BOOL8));
	assert_false(npu_device_supports(device, "FROB", NPU_TENSOR_FLOAT32));

	ok(npu_device_measure(device, NPU_TENSOR_QUANT8_ASYMM, &speed, &diag));
	assert_int_equal(speed.on_engine, has_engine);
	assert_in_range(speed.time_ns, 1, UINT64_MAX - 1);
	ok(npu_device_measure(device, NPU_TENSOR_FLOAT16, &speed, &diag));
	assert_false(speed.on_engine);
	assert_true(speed.energy_pj == NPU_ENERGY_UNKNOWN);

	refused(npu_device_open("gpu", &other, &diag), ENODEV, "unknown device 'gpu'");
	refused(npu_device_open("/dev/null", &other, &diag), ENOTTY, "/dev/null: not the node");
	refused(npu_device_open_fd(-1, &other, &diag), EBADF, "descriptor");
}

static bool is_node(void)
{
	return device->transport.fd >= 0;
}

static void assert_adds_on(struct npu_device *other)
{
	struct npu_device *own = device;
	struct npu_request *request;

	device = other;
	request = request_for(adder(0, 16));
	device = own;
	npu_device_close(other);
	assert_int_equal(add_rows(request, 4, 16, 1, false), 0);
	assert_int_equal(request->stats.jobs, 1);
	npu_request_destroy(request);
}

static void keep_first(void *first, const char *name)
{
	if (!*(char **)first)
		*(char **)first = strdup(name);
}

/* In the guest, where $NPU_DEVICE names the only engine: an accel node or a render node. */
static void the_node_is_found_and_is_the_default(void **state)
{
	struct npu_device *found;
	char *first = NULL;

	if (!is_node())
		skip();
	ok(npu_device_list(keep_first, (void *)&first, &diag));
	assert_string_equal(first, device->name);
	free(first);
	ok(npu_device_open("", &found, &diag));
	assert_string_equal(found->name, device->name);
	assert_adds_on(found);
}

static void a_descriptor_opens_a_device(void **state)
{
	struct npu_device *other;
	int fd;

	if (!is_node())
		skip();
	fd = open(device->name, O_RDWR);
	ok(npu_device_open_fd(fd, &other, &diag));
	assert_int_equal(close(fd), 0);
	assert_adds_on(other);
}

/* A run of the API would first wait out the watchdog's 2^26 cycles, so this job has its own. */
static void submit_short_job(struct npu_device *dead, struct npu_request *request)
{
	const struct npu_compilation *compilation = request->program->declared;
	const struct npu_job job = {
		.commands = compilation->image,
		.command_offset = compilation->plan.steps[0].command_offset,
		.command_bytes = compilation->plan.steps[0].command_bytes,
		.max_cycles = 100,
	};
	uint32_t number;

	ok(npu_job_submit(dead, &job, &number, &diag));
}

static void a_dead_bus_takes_the_device_offline(void **state)
{
	struct npu_device *own = device, *dead;
	struct npu_request *request;
	struct npu_array output;

	if (!device->transport.sim)
		skip();
	setenv("NPU_SIM_STALL_PERCENT", "100", 1);
	ok(npu_device_open(NULL, &dead, &diag));
	unsetenv("NPU_SIM_STALL_PERCENT");
	device = dead;
	request = request_for(adder(1, 3));
	device = own;
	for (uint32_t k = 0; k < 2; k++)
		ok(npu_request_set_input(request, k, "abc", 3, &diag));
	assert_int_equal(npu_device_status(dead), NPU_STATUS_AVAILABLE);

	submit_short_job(dead, request);
	refused(npu_request_run(request, &diag), ENODEV, "the engine went offline");
	assert_int_equal(npu_device_status(dead), NPU_STATUS_OFFLINE);
	refused(npu_request_run(request, &diag), ENODEV, "the engine is offline");
	ok(npu_request_get_output(request, 0, &output, &diag));
	assert_null(output.data);
	npu_request_destroy(request);
	npu_device_close(dead);
	assert_int_equal(npu_device_status(device), NPU_STATUS_AVAILABLE);
}

static const struct npu_sim_ops *true_ops;
static atomic_int waiters;

/* A job keeps its place in the queue until its result is collected, so this fills the queue. */
static int collect_late(struct npu_sim *sim, unsigned long request, void *argument)
{
	if (request == DRM_IOCTL_NPU_WAIT && waiters++ < DRM_NPU_MAX_JOBS) {
		while (waiters < DRM_NPU_MAX_JOBS)
			usleep(20000);
		usleep(100000);
	}
	return true_ops->ioctl(sim, request, argument);
}

static void runs_wait_for_a_place_in_a_full_queue(void **state)
{
	static struct npu_sim_ops ops;
	static uint8_t data[CROWD];
	struct npu_request *requests[CROWD];
	struct npu_array sum;

	if (!device->transport.sim)
		skip();
	true_ops = device->transport.sim_ops;
	ops = *true_ops;
	ops.ioctl = collect_late;
	device->transport.sim_ops = &ops;
	fill(data, CROWD, 1);
	requests[0] = request_for(adder(1, 1));
	for (int i = 0; i < CROWD; i++) {
		if (i)
			ok(npu_request_create(requests[0]->program, &requests[i], &diag));
		for (uint32_t k = 0; k < 2; k++)
			ok(npu_request_set_input(requests[i], k, &data[i], 1, &diag));
		ok(npu_request_submit(requests[i], NULL, 0, NULL, &diag));
	}
	for (int i = 0; i < CROWD; i++) {
		ok(npu_request_wait(requests[i], -1, &diag));
		ok(npu_request_get_output(requests[i], 0, &sum, &diag));
		assert_sum(sum.data, &data[i], &data[i], 1);
		npu_request_destroy(requests[i]);
	}
	device->transport.sim_ops = true_ops;
}

/* Three jobs, with a normalisation on the CPU after each. */
static struct npu_model *three_jobs(void)
{
	struct npu_model *model = new_model();
	const struct npu_operand_info tensor = {
		.type = NPU_TENSOR_QUANT8_ASYMM,
		.rank = 2,
		.dims = { 1, 3 },
		.scale = 1.0F / 128,
		.zero_point = 128,
	};
	const uint32_t none = add_int(model, NPU_FUSED_NONE);
	const uint32_t input = ok(npu_model_add_operand(model, &tensor, &diag));
	uint32_t x = input;

	for (int job = 0; job < 3; job++) {
		const uint32_t sum = ok(npu_model_add_operand(model, &tensor, &diag));

		ok(npu_model_add_operation(model, "ADD", LIST(x, x, none), LIST(sum), &diag));
		x = ok(npu_model_add_operand(model, &tensor, &diag));
		ok(npu_model_add_operation(model, "L2_NORMALIZATION", LIST(sum), LIST(x), &diag));
	}
	ok(npu_model_set_ports(model, LIST(input), LIST(x), &diag));
	ok(npu_model_finish(model, &diag));
	return model;
}

struct watcher {
	struct npu_request *request;
	double fraction;
	int calls;
};

static void cancel_on_progress(void *context, double fraction, uint64_t cycles)
{
	struct watcher *watcher = context;

	watcher->fraction = fraction;
	watcher->calls++;
	npu_request_cancel(watcher->request);
}

/* On this bus a job takes several tenths of a second. */
static void a_slow_run_reports_progress_and_can_be_cancelled(void **state)
{
	struct npu_device *own = device;
	struct watcher watcher = { 0 };

	if (!device->transport.sim)
		skip();
	setenv("NPU_SIM_READ_LATENCY", "100000", 1);
	ok(npu_device_open(NULL, &device, &diag));
	unsetenv("NPU_SIM_READ_LATENCY");
	watcher.request = request_for(three_jobs());
	npu_device_close(device);
	device = own;
	ok(npu_request_set_input(watcher.request, 0, "abc", 3, &diag));
	ok(npu_request_set_progress(watcher.request, cancel_on_progress, &watcher, &diag));
	ok(npu_request_submit(watcher.request, NULL, 0, NULL, &diag));
	refused(npu_request_wait(watcher.request, -1, &diag), ECANCELED, "was cancelled");
	assert_true(watcher.calls > 0);
	assert_true(watcher.fraction >= 0 && watcher.fraction < 0.5);
	npu_request_destroy(watcher.request);
}

/* The engine's counters have 32 bits and start again with each job. */
static void sums_of_counters_do_not_wrap(void **state)
{
	struct npu_device *own = device;
	struct npu_request *request;
	struct npu_stats stats;

	device = open_stub_engine();
	request = request_for(three_jobs());
	npu_device_close(device);
	device = own;
	ok(npu_request_set_input(request, 0, "abc", 3, &diag));
	for (int run = 0; run < 3; run++) {
		ok(npu_request_run(request, &diag));
		ok(npu_request_get_stats(request, &stats, &diag));
		assert_int_equal(stats.jobs, 3);
		assert_true(stats.cycles == 3 * (uint64_t)UINT32_MAX);
		assert_true(stats.dram_bytes == 6 * (uint64_t)UINT32_MAX);
	}
	npu_request_destroy(request);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(device_describes_itself),
		cmocka_unit_test(the_node_is_found_and_is_the_default),
		cmocka_unit_test(a_descriptor_opens_a_device),
		cmocka_unit_test(a_dead_bus_takes_the_device_offline),
		cmocka_unit_test(a_slow_run_reports_progress_and_can_be_cancelled),
		cmocka_unit_test(runs_wait_for_a_place_in_a_full_queue),
		cmocka_unit_test(sums_of_counters_do_not_wrap),
	};

	return cmocka_run_group_tests(tests, open_device, close_device);
}
