// SPDX-License-Identifier: MIT
/* Prints the domain and the name of each ONNX operator that can be imported. */
#include <stdio.h>

#include "import/onnx/onnx.h"

int main(void)
{
	const char *domain, *name;

	for (size_t k = 0; (name = npu_onnx_operator_name(k, &domain)); k++)
		printf("%s %s\n", domain, name);
	return 0;
}
