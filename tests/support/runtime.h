/* SPDX-License-Identifier: MIT */
/* Shared by the API's tests. They run on $NPU_DEVICE. */
#ifndef NPU_TESTS_SUPPORT_RUNTIME_H
#define NPU_TESTS_SUPPORT_RUNTIME_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <npu/npu.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIST(...) \
	(const uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ }) / sizeof(uint32_t)

#define DESCRIPTORS "/proc/self/fd/*"

extern struct npu_diag diag;
extern struct npu_device *device;
extern bool has_engine;

/* Yields the result, which must not be an error. */
#define ok(call) expect_success(call, __FILE__, __LINE__)
/* The call must give this error, with these words in its reason. */
#define refused(call, error, words) expect_failure(call, error, words, __FILE__, __LINE__)
/* cmocka's assert_float_equal() takes NaN and the infinities to equal any number. */
#define assert_close(got, want, error) expect_close(got, want, error, __FILE__, __LINE__)

int expect_success(int result, const char *file, int line);
void expect_failure(int result, int error, const char *words, const char *file, int line);
void expect_close(double got, double want, double error, const char *file, int line);

/*
 * The group's fixtures. They open the device and work in a scratch folder, and then check that no
 * descriptor is left open.
 */
int open_device(void **state);
int close_device(void **state);

size_t count_files(const char *pattern);
void remove_files(const char *pattern);
/* Calls the function in a forked child, which must exit with 0 in good time. */
void in_child(void (*function)(void *context), void *context);

struct npu_model *new_model(void);
/* Quantised types get scale 1. */
uint32_t add_tensor(struct npu_model *model, const char *name, enum npu_type type,
		    const uint32_t *dims, uint32_t rank);
uint32_t add_int(struct npu_model *model, int32_t value);
/* sum = a + b on uint8 tensors of [rows, columns], where 0 is open. The engine takes it. */
struct npu_model *adder(uint32_t rows, uint32_t columns);
/* Compiles for the device, and gives up the model. */
struct npu_request *request_for(struct npu_model *model);

void fill(uint8_t *data, size_t count, unsigned int seed);
void assert_sum(const uint8_t *sum, const uint8_t *a, const uint8_t *b, size_t count);
/* Runs a request for adder(0, columns) on seeded rows. Any thread may call it. 0 if it is right. */
int add_rows(struct npu_request *request, uint32_t rows, uint32_t columns, unsigned int seed,
	     bool background);
/* Shared memory of this size. */
int new_file(size_t bytes);

#endif
