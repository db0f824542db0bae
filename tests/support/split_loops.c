// SPDX-License-Identifier: MIT
/*
 * Stands in for the thread pool, which shares only large loops, and only on an idle machine. This
 * cuts loops of any size at seeded places, and takes the later part first.
 */
#include <stdlib.h>

#include "base/parallel.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name
void __wrap_npu_parallel_for(size_t count, double steps, npu_parallel_fn *function, void *context);

void __wrap_npu_parallel_for(size_t count, double steps, npu_parallel_fn *function, void *context)
{
	static unsigned int seed = 1;

	while (count) {
		const size_t first = rand_r(&seed) % 3 ? rand_r(&seed) % count : 0;

		function(context, first, count);
		count = first;
	}
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
