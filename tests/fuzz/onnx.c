// SPDX-License-Identifier: MIT
#include "exercise.h"
#include "fuzz.h"
#include "runtime/model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct npu_model *model;
	struct npu_diag diag;

	if (npu_model_load_memory(data, size, &model, &diag))
		return 0;
	fuzz_exercise_graph(model->graph);
	fuzz_picture_formats(model);
	npu_model_destroy(model);
	return 0;
}
