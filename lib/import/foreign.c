// SPDX-License-Identifier: MIT
#include "import/foreign.h"

#include <stdbool.h>
#include <string.h>

#define SEARCHED_BYTES 65536
#define FROM_KERAS "convert it with tf.lite.TFLiteConverter.from_keras_model()"
#define FROM_PYTORCH "export the model with torch.onnx.export()"

struct foreign_format {
	const char *start;
	const char *contains; /* near the start, or NULL */
	const char *advice;
};

static const struct foreign_format formats[] = {
	{ "version https://git-lfs", NULL,
	  "this is a Git LFS pointer, not the model; fetch the real file with 'git lfs pull'" },
	{ "PK\3\4", "config.json", "this is a .keras archive; " FROM_KERAS },
	{ "PK\3\4", "data.pkl", "this is a PyTorch checkpoint; " FROM_PYTORCH },
	{ "PK\3\4", NULL, "this is a ZIP archive; unpack it and use the model inside" },
	{ "\x89HDF", NULL, "this is a Keras HDF5 file; " FROM_KERAS },
	{ "\x80\2", NULL, "this is a Python pickle, perhaps a PyTorch checkpoint; " FROM_PYTORCH },
	{ "\x1f\x8b", NULL, "this is a gzip archive; unpack it and use the model inside" },
	{ "\x93NUMPY", NULL, "this is a NumPy array, not a model; the model comes first" },
	{ "\xff\xd8\xff", NULL, "this is a JPEG image, not a model; the model comes first" },
	{ "\x89PNG", NULL, "this is a PNG image, not a model; the model comes first" },
	{ "", "\"data_offsets\":",
	  "this is a .safetensors file, which has weights but no graph; " FROM_PYTORCH },
	{ "GGUF", NULL, "this is a GGUF file; only .tflite and .onnx models are supported" },
	{ "\x08\x01\x12", "serv",
	  "this is a TensorFlow SavedModel; convert its folder with tf.lite.TFLiteConverter.from_saved_model()" },
};

static bool contains(const uint8_t *bytes, size_t size, const char *text)
{
	return memmem(bytes, size < SEARCHED_BYTES ? size : SEARCHED_BYTES, text, strlen(text));
}

const char *npu_foreign_describe(const uint8_t *bytes, size_t size)
{
	if (!size)
		return "the file is empty";
	for (size_t k = 0; k < sizeof(formats) / sizeof(formats[0]); k++) {
		const struct foreign_format *format = &formats[k];

		if (size >= strlen(format->start) &&
		    !memcmp(bytes, format->start, strlen(format->start)) &&
		    (!format->contains || contains(bytes, size, format->contains)))
			return format->advice;
	}
	if (size >= 8 && !memcmp(bytes + 4, "ORTM", 4))
		return "this is ONNX Runtime's own .ort format; use the .onnx file that it was made from";
	if (contains(bytes, size, "<html") || contains(bytes, size, "<!DOCTYPE html"))
		return "this is a web page, not a model; download the raw file";
	return "this is not a .tflite model, which has the identifier TFL3, nor an .onnx model";
}
