// SPDX-License-Identifier: MIT
/*
 * Classifies Fashion-MNIST test images, and checks each result against the CPU back end.
 *
 * Usage: fashion MODEL DEVICE [IMAGES [MIN_PERCENT]]
 */
#include <err.h>
#include <math.h>
#include <npu/npu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define DATASET "/usr/share/datasets/fashion-mnist/"
#define IMAGES_HEADER_BYTES 16
#define LABELS_HEADER_BYTES 8
#define SIDE 28
#define PIXELS (SIDE * SIDE)
#define CLASSES 10
#define SHOWN 5 /* pictures, side by side */
#define COLUMNS (SIDE / 2)

static const char *const class_names[CLASSES] = {
	"T-shirt", "trousers", "pullover", "dress", "coat",
	"sandal",  "shirt",    "sneaker",  "bag",   "ankle boot",
};

struct sample {
	uint8_t pixels[PIXELS];
	uint8_t label;
	int guess;
};

static struct npu_diag diag;

static void check(int status)
{
	if (status < 0)
		errx(1, "%s", diag.message);
}

static gzFile open_dataset(const char *path, int header_bytes)
{
	gzFile file = gzopen(path, "rb");

	if (!file || gzseek(file, header_bytes, SEEK_SET) < 0)
		err(1, "%s (Debian's dataset-fashion-mnist)", path);
	return file;
}

static struct sample *read_samples(int count)
{
	gzFile images = open_dataset(DATASET "t10k-images-idx3-ubyte.gz", IMAGES_HEADER_BYTES);
	gzFile labels = open_dataset(DATASET "t10k-labels-idx1-ubyte.gz", LABELS_HEADER_BYTES);
	struct sample *samples = calloc(count, sizeof(*samples));

	if (!samples)
		errx(1, "out of memory");
	for (int i = 0; i < count; i++) {
		if (gzread(images, samples[i].pixels, PIXELS) != PIXELS ||
		    gzread(labels, &samples[i].label, 1) != 1 || samples[i].label >= CLASSES)
			errx(1, "the test set ends after %d images", i);
	}
	gzclose(images);
	gzclose(labels);
	return samples;
}

static struct npu_request *create_request(struct npu_model *model, const char *device_name,
					  struct npu_device_info *info)
{
	struct npu_program *program;
	struct npu_request *request;
	struct npu_device *device;

	check(npu_device_open(device_name, &device, &diag));
	npu_device_get_info(device, info);
	check(npu_program_compile(model, device, &program, &diag));
	check(npu_request_create(program, &request, &diag));
	npu_program_destroy(program);
	npu_device_close(device);
	return request;
}

/* The model takes values from 0 to 1, as float32 or int8. */
static struct npu_array infer(struct npu_request *request, const struct npu_operand_info *input,
			      const uint8_t *pixels)
{
	static float real[PIXELS];
	static int8_t stored[PIXELS];
	bool is_float = input->type == NPU_TENSOR_FLOAT32;
	struct npu_array scores;

	for (int i = 0; i < PIXELS; i++) {
		real[i] = (float)pixels[i] / 255;
		if (!is_float)
			stored[i] = (int8_t)fminf(
				roundf(real[i] / input->scale) + input->zero_point, INT8_MAX);
	}
	if (is_float)
		check(npu_request_set_input(request, 0, real, sizeof(real), &diag));
	else
		check(npu_request_set_input(request, 0, stored, sizeof(stored), &diag));
	check(npu_request_run(request, &diag));
	check(npu_request_get_output(request, 0, &scores, &diag));
	if (npu_array_elements(&scores) != CLASSES)
		errx(1, "the model does not have %d classes", CLASSES);
	return scores;
}

static int best_class(const struct npu_array *scores)
{
	int best = 0;

	for (int i = 1; i < CLASSES; i++) {
		if (npu_array_value(scores, i) > npu_array_value(scores, best))
			best = i;
	}
	return best;
}

/* A character stands for 2 by 4 pixels. */
static char shade(const uint8_t *pixels, int row, int column)
{
	static const char shades[] = " .:-=+*#%@";
	int sum = 0;

	for (int y = 4 * row; y < 4 * row + 4; y++)
		sum += pixels[y * SIDE + 2 * column] + pixels[y * SIDE + 2 * column + 1];
	return shades[sum * (sizeof(shades) - 1) / (8 * 256)];
}

static void show(const struct sample *samples, int count)
{
	for (int row = 0; row < SIDE / 4; row++) {
		for (int i = 0; i < count; i++) {
			for (int column = 0; column < COLUMNS; column++)
				putchar(shade(samples[i].pixels, row, column));
			fputs("  ", stdout);
		}
		putchar('\n');
	}
	for (int i = 0; i < count; i++)
		printf("  %-10s%-4s", class_names[samples[i].guess],
		       samples[i].guess == samples[i].label ? "" : "(no)");
	puts("\n");
}

int main(int argc, char **argv)
{
	int count = argc > 3 ? atoi(argv[3]) : 200, correct = 0;
	struct npu_request *request, *reference;
	struct npu_operand_info input;
	struct npu_device_info device;
	struct npu_model *model;
	struct npu_stats stats;
	struct sample *samples;
	uint64_t cycles = 0;

	if (argc < 3 || argc > 5 || count < SHOWN)
		errx(2, "usage: fashion MODEL DEVICE [IMAGES [MIN_PERCENT]]");
	samples = read_samples(count);
	check(npu_model_load(argv[1], &model, &diag));
	check(npu_model_get_input(model, 0, &input, &diag));
	if (input.type != NPU_TENSOR_FLOAT32 && input.type != NPU_TENSOR_QUANT8_ASYMM_SIGNED &&
	    input.type != NPU_TENSOR_QUANT8_SYMM)
		errx(1, "the model takes neither float32 nor int8");
	reference = create_request(model, "cpu", &device);
	request = create_request(model, argv[2], &device);

	printf("Classifying %d Fashion-MNIST test images on %s\n\n", count, device.name);
	for (int i = 0; i < count; i++) {
		struct npu_array scores = infer(request, &input, samples[i].pixels);

		if (device.multipliers &&
		    memcmp(scores.data, infer(reference, &input, samples[i].pixels).data,
			   scores.info.bytes) != 0)
			errx(1, "image %d: the scores differ from the CPU's", i);
		check(npu_request_get_stats(request, &stats, &diag));
		cycles += stats.cycles;
		samples[i].guess = best_class(&scores);
		correct += samples[i].guess == samples[i].label;
		if (i + 1 == SHOWN)
			show(samples, SHOWN);
	}

	printf("%d of %d right (%.2f %%)\n", correct, count, 100.0 * correct / count);
	if (cycles)
		printf("%.0f cycles an image, for %.0f MACs on %u multipliers\n"
		       "Every score equals the CPU's, bit for bit\n",
		       (double)cycles / count, (double)stats.macs, device.multipliers);

	npu_request_destroy(request);
	npu_request_destroy(reference);
	npu_model_destroy(model);
	free(samples);
	return argc > 4 && 100.0 * correct / count < atof(argv[4]);
}
