// SPDX-License-Identifier: MIT
#include <fnmatch.h>
#include <limits.h>
#include <npu/file.h>
#include <stdlib.h>
#include <string.h>

#define OTHER_FORMATS                                                                         \
	".@(tflite|lite|tfl|litert|task|onnx|ort|pb|pbtxt|h5|hdf5|keras|ckpt|pt|pt2|pth|pte|" \
	"ptl|safetensors|gguf|mlmodel|mlpackage|xmodel|rknn|hef|dlc|pkl|np[yz]|json|xml|zip|" \
	"tar|gz|png|jp?(e)g|bmp|webp|txt|html)"

int npu_program_check_path(const char *path, struct npu_diag *diag)
{
	char target[PATH_MAX];
	const char *names[] = { path, realpath(path, target) ?: path };

	for (int i = 0; i < 2; i++) {
		const char *extension = strrchr(names[i], '.');

		if (extension && !fnmatch(OTHER_FORMATS, extension, FNM_EXTMATCH | FNM_CASEFOLD))
			return npu_diag_fail(diag, -EINVAL,
					     "%s would hold a stored program, which only libnpu "
					     "reads, and not a %s file: end the name in .npu",
					     names[i], extension);
	}
	return 0;
}
