/* SPDX-License-Identifier: MIT */
/*
 * libnpu: a model is compiled for a device into a program, and a request runs the program.
 *
 * Calls that can fail return a negative errno and put the reason in diag, which may be NULL.
 * Objects keep alive what they were made from, so they may be destroyed in any order, and
 * destructors accept NULL. Threads may share devices, pools, finished models and programs. A
 * request, or a model being built, is for one thread at a time. Reserved fields must be zero.
 */
#ifndef NPU_H
#define NPU_H

#include <npu/diag.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A device is an engine with an address space of its own, or the CPU. */
struct npu_device;

/** A model is a graph of operands and operations, loaded from a file or built call by call. */
struct npu_model;

/** A pool is memory in a device's buffer, a dma-buf, a file or shared memory. */
struct npu_pool;

/** A program is a model compiled for a device, with its weights in the device's memory. */
struct npu_program;

/** A request holds the bindings, the working memory and the variables for runs of a program. */
struct npu_request;

/** Returns the release of the library, such as "0.2.0". */
const char *npu_version(void);

/** npu_set_threads() takes at most this many threads. */
#define NPU_MAX_THREADS 256

/**
 * Sets how many threads share the host's work, for the whole process and from any thread. The count
 * includes the thread that makes a call. The default is 0, which means one for each core that the
 * process may use. No result depends on the count.
 */
int npu_set_threads(unsigned int count, struct npu_diag *diag);

/** Returns how many threads share the host's work. */
unsigned int npu_get_threads(void);

/* Operands */

/** A tensor has at most this many dimensions. */
#define NPU_MAX_RANK 8

/**
 * The types of operands. Those without TENSOR in their name are scalars. A quantised tensor stores
 * integers that stand for real values, as struct npu_operand_info describes.
 */
enum npu_type {
	NPU_FLOAT16 = 1,
	NPU_FLOAT32,
	NPU_INT8,
	NPU_UINT8,
	NPU_INT16,
	NPU_UINT16,
	NPU_INT32,
	NPU_UINT32,
	NPU_BOOL,

	NPU_TENSOR_FLOAT16 = 32,
	NPU_TENSOR_FLOAT32,
	NPU_TENSOR_FLOAT64,
	NPU_TENSOR_INT8,
	NPU_TENSOR_UINT8,
	NPU_TENSOR_INT16,
	NPU_TENSOR_UINT16,
	NPU_TENSOR_INT32, /* a bias may have a scale */
	NPU_TENSOR_UINT32,
	NPU_TENSOR_INT64,
	NPU_TENSOR_BOOL8,
	NPU_TENSOR_COMPLEX64, /* two floats: the real part, and then the imaginary part */

	NPU_TENSOR_QUANT8_ASYMM = 64,	    /* uint8 */
	NPU_TENSOR_QUANT8_ASYMM_SIGNED,	    /* int8 */
	NPU_TENSOR_QUANT8_SYMM,		    /* int8 with zero point 0 */
	NPU_TENSOR_QUANT8_SYMM_PER_CHANNEL, /* the same, with a scale for each channel */
	NPU_TENSOR_QUANT16_ASYMM,	    /* uint16 */
	NPU_TENSOR_QUANT16_SYMM,	    /* int16 with zero point 0 */
};

/** Returns a type's name without "NPU_", or NULL if there is no such type. */
const char *npu_type_name(enum npu_type type);

/** Returns the type that npu_type_name() gives this name, or -ENOENT. */
int npu_type_find(const char *name);

/** The values of the NPU_INT32 operand that chooses an operation's fused activation. */
enum {
	NPU_FUSED_NONE,
	NPU_FUSED_RELU,
	NPU_FUSED_RELU1,
	NPU_FUSED_RELU6
};

/** The values of the NPU_INT32 operand that chooses an operation's padding scheme. */
enum {
	NPU_SCHEME_SAME = 1,
	NPU_SCHEME_VALID
};

/**
 * Describes a dense, row-major tensor or a scalar. If it is quantised, an element's real value is
 * scale * (stored - zero_point). In a model, a dimension of 0 is not yet known, and neither is the
 * rank of a tensor that has rank 0 and no value.
 */
struct npu_operand_info {
	const char *name; /* may be NULL when given */
	enum npu_type type;
	uint32_t rank;
	uint32_t dims[NPU_MAX_RANK];
	float scale;
	int32_t zero_point;
	uint32_t channel_axis;
	const float *channel_scales; /* one for each index of channel_axis */

	/* Reported, and ignored when given. */
	size_t bytes;	    /* 0 while the shape is unknown */
	uint32_t flexible;  /* a bit for each dimension that a request may choose */
	uint32_t consumers; /* input slots of operations that read it */
	uint32_t reserved[4];
};

/** An array is an operand with its content. */
struct npu_array {
	struct npu_operand_info info;
	void *data;
};

/** Returns the number of elements in an array. */
size_t npu_array_elements(const struct npu_array *array);

/**
 * Returns the real value of one element, counted in row-major order. The index must be below
 * npu_array_elements(). Of a complex number it returns the real part.
 */
double npu_array_value(const struct npu_array *array, size_t index);

/** No input file may be larger. It is the largest tensor, and room for a header. */
#define NPU_MAX_INPUT_FILE_BYTES (((size_t)1 << 30) + 65536)

/**
 * Reads a .npy file into a new array of a plain tensor type. uint64 becomes int64, if its values
 * fit. Release the array with npu_array_release().
 */
int npu_array_load(const char *path, struct npu_array *array, struct npu_diag *diag);

/** Does the same as npu_array_load() with the content of a file in memory. */
int npu_array_decode(const void *data, size_t bytes, struct npu_array *array,
		     struct npu_diag *diag);

/** Writes an array to a .npy file. A failure leaves the old file, or none. */
int npu_array_save(const struct npu_array *array, const char *path, struct npu_diag *diag);

/**
 * Frees the data of an array that the library loaded, decoded or fitted for the caller. Do not use
 * it on an array from npu_request_get_output(), whose data belongs to the request.
 */
void npu_array_release(struct npu_array *array);

/* Devices */

/**
 * Opens a device. The name is "cpu", "sim", "sim:BOARD", "sim:FILE.dtb" or the path of a device
 * node. NULL takes $NPU_DEVICE, else the first real engine, else "sim" if it is installed, else
 * "cpu".
 */
int npu_device_open(const char *name, struct npu_device **out, struct npu_diag *diag);

/**
 * Opens a device on a duplicate of a descriptor of an engine's node. The descriptor has one address
 * space, so no other device may be opened on it.
 */
int npu_device_open_fd(int fd, struct npu_device **out, struct npu_diag *diag);

/** Gives up a device. It stays open for the programs and pools that still use it. */
void npu_device_close(struct npu_device *device);

/**
 * Calls found() with each name that can be opened: real engines first, then simulated boards, then
 * "cpu".
 */
int npu_device_list(void (*found)(void *context, const char *name), void *context,
		    struct npu_diag *diag);

/** The states that a device can be in. */
enum npu_status {
	NPU_STATUS_AVAILABLE,
	NPU_STATUS_BUSY, /* a request of this handle is running */
	NPU_STATUS_OFFLINE,
	NPU_STATUS_UNKNOWN,
};

/** Returns the present state of a device. */
enum npu_status npu_device_status(struct npu_device *device);

/** The fixed facts about a device. */
struct npu_device_info {
	const char *name;
	uint32_t multipliers; /* 0 for "cpu", like the two below */
	uint32_t on_chip_bytes;
	uint64_t clock_hz;
	uint64_t boot_ns; /* how long opening took */
	bool simulated;
	bool coherent;
	bool caches_compilations;
	uint32_t reserved[8];
};

/** Fills in the facts about a device. The name lasts as long as the device. */
void npu_device_get_info(struct npu_device *device, struct npu_device_info *info);

/**
 * Lists the names that npu_model_add_operation() takes. It returns NULL once index is past the last
 * one.
 */
const char *npu_operation_name(uint32_t index);

/**
 * Tells whether the device runs an operation whose first input has this type, either on its engine
 * or on the CPU.
 */
bool npu_device_supports(struct npu_device *device, const char *operation, enum npu_type type);

/** This stands for the energy of a device that does not know its power. */
#define NPU_ENERGY_UNKNOWN UINT64_MAX

/** The time and energy that a device needs for the reference workload. */
struct npu_performance {
	const char *workload; /* in words */
	uint64_t time_ns;     /* on an engine, its cycles at its clock's rate */
	uint64_t energy_pj;
	bool on_engine;
	uint32_t reserved[4];
};

/**
 * Runs the reference workload on tensors of a type, which is float16, float32 or 8-bit quantised,
 * and reports what it cost.
 */
int npu_device_measure(struct npu_device *device, enum npu_type type,
		       struct npu_performance *performance, struct npu_diag *diag);

/**
 * Keeps compilations in a folder, which processes may share. It holds at most max_bytes, or 1 GiB
 * if that is 0. A folder of NULL turns the cache off, and the default is $NPU_CACHE_DIR. A cache
 * that fails later only costs time.
 */
int npu_device_set_cache(struct npu_device *device, const char *folder, uint64_t max_bytes,
			 struct npu_diag *diag);

/** How a device's jobs rank against those of the engine's other clients. */
enum npu_priority {
	NPU_PRIORITY_NORMAL,
	NPU_PRIORITY_LOW,
	NPU_PRIORITY_HIGH, /* runs fail without CAP_SYS_NICE */
};

/** Sets the priority of the jobs that this device submits from now on. */
int npu_device_set_priority(struct npu_device *device, enum npu_priority priority,
			    struct npu_diag *diag);

/**
 * Chooses whether to poll for the end of a job rather than sleep. Polling shortens small runs, but
 * keeps a processor busy.
 */
void npu_device_set_spin(struct npu_device *device, bool spin);

/* Memory pools */

/** Makes a pool of zeroed memory that the device uses without a copy. */
int npu_pool_create(struct npu_device *device, size_t bytes, struct npu_pool **out,
		    struct npu_diag *diag);

/**
 * Makes a pool of the whole of a file or of shared memory. It is writable if the descriptor is. The
 * descriptor stays the caller's. A run copies what it uses of a file that can shrink, and fails
 * with -ERANGE or -EIO if it does. The CPU uses a memfd in place if it has F_SEAL_SHRINK.
 */
int npu_pool_from_file(int fd, struct npu_pool **out, struct npu_diag *diag);

/**
 * Makes a pool of a dma-buf, which the device uses without a copy. The descriptor stays the
 * caller's.
 */
int npu_pool_from_dmabuf(struct npu_device *device, int fd, struct npu_pool **out,
			 struct npu_diag *diag);

/**
 * Returns a new descriptor for a pool, which the caller closes. It is a dma-buf for an engine's
 * memory, and otherwise the file or the shared memory.
 */
int npu_pool_export(struct npu_pool *pool, struct npu_diag *diag);

/**
 * Returns the address of a pool's memory. Requests keep the CPU's caches right for the ranges that
 * they bind.
 */
void *npu_pool_data(const struct npu_pool *pool);

/** Returns the size of a pool in bytes. */
size_t npu_pool_size(const struct npu_pool *pool);

/** Gives up a pool. Its memory stays for the requests and models that still use it. */
void npu_pool_destroy(struct npu_pool *pool);

/* Models */

/**
 * Reads a .tflite file, an .onnx file with its external data, or a stored program. The model is
 * finished, and the files may then change. This is npu_model_load_signature() with no name, so a
 * file with several signatures and no default gives -ENOTUNIQ.
 */
int npu_model_load(const char *path, struct npu_model **out, struct npu_diag *diag);

/**
 * Does the same as npu_model_load() with a copy of a file's content. An .onnx file whose weights
 * are in another file gives -ENOTSUP, since only its path tells where that is.
 */
int npu_model_load_memory(const void *data, size_t bytes, struct npu_model **out,
			  struct npu_diag *diag);

/**
 * Loads the signature of that name from a .tflite file. NULL chooses the only signature, or else
 * "serving_default". The result is -ENOTUNIQ if that leaves several, and -ENOENT if the name is not
 * there; both messages list the signatures. A stored program holds one signature, whose name it
 * accepts.
 */
int npu_model_load_signature(const char *path, const char *signature, struct npu_model **out,
			     struct npu_diag *diag);

/** Does the same as npu_model_load_signature() with a copy of a file's content. */
int npu_model_load_memory_signature(const void *data, size_t bytes, const char *signature,
				    struct npu_model **out, struct npu_diag *diag);

/**
 * Returns the path of one of the files that an .onnx model's external data was read from, or NULL
 * if index is past the last. The text lasts as long as the model.
 */
const char *npu_model_data_file(const struct npu_model *model, uint32_t index);

/** Makes an empty model. Add operands and operations, set its ports, and then finish it. */
int npu_model_create(struct npu_model **out, struct npu_diag *diag);

/** Gives up a model. Programs that were compiled from it keep working. */
void npu_model_destroy(struct npu_model *model);

/**
 * Adds an operand, and returns its index. Indexes count from 0. The name and the scales are copied.
 */
int npu_model_add_operand(struct npu_model *model, const struct npu_operand_info *info,
			  struct npu_diag *diag);

/** Makes an operand a constant, with a copy of data. NULL marks an optional operand as omitted. */
int npu_model_set_value(struct npu_model *model, uint32_t operand, const void *data, size_t bytes,
			struct npu_diag *diag);

/**
 * Makes an operand a constant whose value lies in a pool. npu_model_finish() copies it from there.
 */
int npu_model_set_value_in_pool(struct npu_model *model, uint32_t operand, struct npu_pool *pool,
				size_t offset, size_t bytes, struct npu_diag *diag);

/**
 * Adds an operation, and returns its index. The type is a name such as "CONV_2D". The manual's
 * table of operators lists the inputs and outputs of each; where Android has the operation, they
 * are Android's.
 */
int npu_model_add_operation(struct npu_model *model, const char *type, const uint32_t *inputs,
			    uint32_t input_count, const uint32_t *outputs, uint32_t output_count,
			    struct npu_diag *diag);

/**
 * Copies another model into this one, for a WHILE, IF or CALL_ONCE to call. It returns a number
 * above 0, which that operation takes as an NPU_INT32 constant.
 *
 * The body need not be finished, and may be changed or destroyed afterwards. Its variables are
 * those of the same numbers in this model. Its OEM kernels must be registered with this model.
 */
int npu_model_add_subgraph(struct npu_model *model, const struct npu_model *body,
			   struct npu_diag *diag);

/**
 * Says which operands are the model's inputs and outputs. Their places in these lists are the
 * indexes that requests use.
 */
int npu_model_set_ports(struct npu_model *model, const uint32_t *inputs, uint32_t input_count,
			const uint32_t *outputs, uint32_t output_count, struct npu_diag *diag);

/**
 * Checks the model as far as its shapes are known, and freezes it. Only a finished model can be
 * compiled.
 */
int npu_model_finish(struct npu_model *model, struct npu_diag *diag);

/** An OEM_OPERATION has at most this many inputs, and as many outputs. */
#define NPU_MAX_OEM_OPERANDS 32

/**
 * A kernel of your own, which computes an OEM_OPERATION on the CPU. It returns 0 or a negative
 * errno. An omitted input has no data. Several requests may call it at the same time.
 */
typedef int npu_oem_fn(void *context, const struct npu_array *inputs, uint32_t input_count,
		       const struct npu_array *outputs, uint32_t output_count,
		       struct npu_diag *diag);

/**
 * Adds an OEM_OPERATION, and returns its index. The shapes of its outputs must be declared. The
 * kernel's name tells one such operation from another; npu_model_add_operation() uses the name
 * "OEM_OPERATION".
 */
int npu_model_add_oem_operation(struct npu_model *model, const char *kernel, const uint32_t *inputs,
				uint32_t input_count, const uint32_t *outputs,
				uint32_t output_count, struct npu_diag *diag);

/**
 * Supplies the kernel of that name, also to a model that was loaded. Call this before compiling.
 */
int npu_model_register_oem(struct npu_model *model, const char *name, npu_oem_fn *function,
			   void *context, struct npu_diag *diag);

/** Returns the number of inputs of a finished model. */
uint32_t npu_model_input_count(const struct npu_model *model);

/** Returns the number of outputs of a finished model. */
uint32_t npu_model_output_count(const struct npu_model *model);

/** Returns the number of operands of a model. */
uint32_t npu_model_operand_count(const struct npu_model *model);

/** Returns the number of operations of a model. */
uint32_t npu_model_operation_count(const struct npu_model *model);

/**
 * Describes an input, under the name that the model's signature gives it. The pointers in info last
 * as long as the model.
 */
int npu_model_get_input(const struct npu_model *model, uint32_t input,
			struct npu_operand_info *info, struct npu_diag *diag);

/** Describes an output, as npu_model_get_input() does an input. */
int npu_model_get_output(const struct npu_model *model, uint32_t output,
			 struct npu_operand_info *info, struct npu_diag *diag);

/** Describes any operand. The pointers in info last as long as the model. */
int npu_model_get_operand(const struct npu_model *model, uint32_t operand,
			  struct npu_operand_info *info, struct npu_diag *diag);

/**
 * Returns the index of the input that has this name in the model's signature, or else whose tensor
 * has it. If there is none, the result is -ENOENT and the message lists the names. A converter may
 * shuffle a model's inputs, so find each of several by its name.
 */
int npu_model_find_input(const struct npu_model *model, const char *name, struct npu_diag *diag);

/** Returns the index of an output by its name, as npu_model_find_input() does for an input. */
int npu_model_find_output(const struct npu_model *model, const char *name, struct npu_diag *diag);

/**
 * Returns the place of an input in the order in which the model's signature lists them, from 0.
 * Indexes follow the order of the file, which a converter may have shuffled. If the two differ for
 * any input, a position does not say which input is meant, so go by npu_model_find_input().
 */
int npu_model_input_position(const struct npu_model *model, uint32_t input, struct npu_diag *diag);

/**
 * Tells whether an input decides the shapes in the model: its own shape is open, or other shapes
 * depend on its values. Such a model can only be compiled once a request brings that input.
 */
bool npu_model_input_decides_shapes(const struct npu_model *model, uint32_t input);

/* Pictures and arrays as inputs */

/**
 * A pixel from 0 to 255 stands for the real value (pixel - mean) / std. There is an entry for each
 * channel of the input, in the input's own order. A 16-bit picture's samples are divided by 257
 * first, with no rounding.
 */
struct npu_pixel_range {
	float mean[4];
	float std[4];
};

/** The order of the colours in an input. Alpha, if there is any, comes last. */
enum npu_channel_order {
	NPU_CHANNELS_RGB,
	NPU_CHANNELS_BGR,
};

/** Where an input has a picture's channels. */
enum npu_picture_layout {
	/** The input's shape, the model's first layers or the picture's size tell. */
	NPU_LAYOUT_UNSTATED,
	/** The channels are the last axis. */
	NPU_LAYOUT_NHWC,
	/** The channels come before the height and the width. */
	NPU_LAYOUT_NCHW,
};

/** How a picture is given the size of an input that has other proportions. */
enum npu_fit {
	/** All of it is scaled to the input's size, which distorts it. */
	NPU_FIT_STRETCH,
	/** The largest part from its middle that has the input's proportions is taken. */
	NPU_FIT_CROP,
	/** All of it is scaled without distortion, and centred between bars of the grey 114. */
	NPU_FIT_LETTERBOX,
};

/** How a picture becomes the values of an input. */
struct npu_picture_format {
	struct npu_pixel_range range;
	enum npu_channel_order order;
	enum npu_picture_layout layout;
	enum npu_fit fit;
	uint32_t reserved[5];
};

/** Where an input's picture format comes from. The first of these that applies is used. */
enum npu_pixel_source {
	/** It was given to npu_model_set_picture_format(), perhaps before the model was stored. */
	NPU_PIXELS_RECORDED = 1,
	/** The NormalizationOptions in a .tflite file's metadata state it. */
	NPU_PIXELS_METADATA,
	/** The input holds plain integers, which are the pixels themselves, less 128 for int8. */
	NPU_PIXELS_INTEGERS,
	/** The input's quantised range matches one usual range. */
	NPU_PIXELS_QUANTIZATION,
	/** The model begins by rescaling pixels from 0 to 255 itself. */
	NPU_PIXELS_FIRST_LAYER,
};

/**
 * Fills in a usual format by its name: "0..1", "-1..1", "0..255", "0..65535", "imagenet" for
 * torchvision's normalisation, or "caffe", which is BGR less ImageNet's means. Any other name gives
 * -ENOENT.
 */
int npu_picture_format_find(const char *name, struct npu_picture_format *format,
			    struct npu_diag *diag);

/**
 * Fills in the format that pictures get for an input, and returns its enum npu_pixel_source. It
 * never guesses: if the model does not settle the format, the result is -ENODATA. An input whose
 * shape is not that of one picture gives -EINVAL.
 */
int npu_model_get_picture_format(const struct npu_model *model, uint32_t input,
				 struct npu_picture_format *format, struct npu_diag *diag);

/**
 * Records the format that pictures get for an input of a finished model. npu_program_save() stores
 * it, and a quantised model inherits it. Call this before other threads use the model. An input
 * whose shape is not that of one picture gives -EINVAL.
 */
int npu_model_set_picture_format(struct npu_model *model, uint32_t input,
				 const struct npu_picture_format *format, struct npu_diag *diag);

/**
 * Fills in the range alone of npu_model_get_picture_format(), and returns 1. It fails as that call
 * does.
 */
int npu_model_pixel_range(const struct npu_model *model, uint32_t input,
			  struct npu_pixel_range *range, struct npu_diag *diag);

/** The kinds of file that may be offered as an input. */
enum npu_content {
	NPU_CONTENT_OTHER,
	/** A .npy file. */
	NPU_CONTENT_ARRAY,
	/** A ZIP archive, which is what a .npz file is. */
	NPU_CONTENT_ARCHIVE,
	/** A picture. If libnpu cannot read its format, reading it fails and names the format. */
	NPU_CONTENT_PICTURE,
};

/** npu_content_identify() looks at no more than this many bytes. */
#define NPU_CONTENT_BYTES 64

/** Tells the kind of a file from the bytes that it starts with. */
enum npu_content npu_content_identify(const void *data, size_t bytes);

/**
 * Makes a new array for an input from one in memory, which is left as it is. A batch dimension of 1
 * is added or dropped as needed. Elements of the input's own type are copied. Others are converted
 * if they have one meaning and fit, and floats are quantised for a quantised input. A value that
 * does not fit gives -ERANGE. Release the result with npu_array_release().
 */
int npu_model_fit_input(const struct npu_model *model, uint32_t input, const struct npu_array *from,
			struct npu_array *array, struct npu_diag *diag);

/**
 * Reads a .npy, JPEG, PNG, WebP or BMP file, which is told by its content, and fits it to an input.
 * An array is fitted as by npu_model_fit_input(). A picture is turned upright, scaled to the input,
 * and given the format of npu_model_get_picture_format(). If range is not NULL, it takes the place
 * of that format's range. Release the result with npu_array_release().
 */
int npu_model_read_input(const struct npu_model *model, uint32_t input, const char *path,
			 const struct npu_pixel_range *range, struct npu_array *array,
			 struct npu_diag *diag);

/** Does the same as npu_model_read_input() with the content of a file in memory. */
int npu_model_decode_input(const struct npu_model *model, uint32_t input, const void *data,
			   size_t bytes, const struct npu_pixel_range *range,
			   struct npu_array *array, struct npu_diag *diag);

/* Programs */

/**
 * Compiles a finished model for a device. If its shapes depend on the inputs, each new set of
 * shapes is compiled when a request brings it.
 */
int npu_program_compile(struct npu_model *model, struct npu_device *device,
			struct npu_program **out, struct npu_diag *diag);

/**
 * Stores a program, with its signature's name and its picture formats. npu_model_load() opens the
 * file for any device and in any later release. A failure leaves the old file, or none.
 */
int npu_program_save(struct npu_program *program, const char *path, struct npu_diag *diag);

/** Gives up a program. Requests that were made from it keep working. */
void npu_program_destroy(struct npu_program *program);

/** The places where an operation can run. */
enum npu_place {
	NPU_PLACE_CPU,
	NPU_PLACE_ENGINE,
	NPU_PLACE_FOLDED, /* nothing is left to do at run time */
};

/** Says where one of a model's operations runs, and why. */
struct npu_operation_info {
	const char *type;
	enum npu_place place;
	const char *reason; /* why the engine does not take it, else "" */
	uint32_t layer; /* unless it is folded, the layer of <npu/inspect.h> that does its work */
	uint32_t reserved[3];
};

/**
 * Tells where an operation of the model runs with the declared shapes. If those are not known until
 * a request brings them, the result is -EAGAIN.
 */
int npu_program_get_operation(const struct npu_program *program, uint32_t operation,
			      struct npu_operation_info *info, struct npu_diag *diag);

/* Requests */

/**
 * Makes a request, which runs a program any number of times. Each request has its own working
 * memory and its own copy of the model's variables.
 */
int npu_request_create(struct npu_program *program, struct npu_request **out,
		       struct npu_diag *diag);

/** Destroys a request. It first cancels a pending run, or waits for it. */
void npu_request_destroy(struct npu_request *request);

/**
 * Binds memory to an input. The size must be exact, and NULL omits an optional input. A binding
 * lasts from run to run, and the memory is read during each.
 */
int npu_request_set_input(struct npu_request *request, uint32_t input, const void *data,
			  size_t bytes, struct npu_diag *diag);

/**
 * Binds memory to an output, which each run then writes. It may have room to spare, but may overlap
 * no input and no other output. NULL unbinds it, and an output that is not bound stays in the
 * request.
 */
int npu_request_set_output(struct npu_request *request, uint32_t output, void *data, size_t bytes,
			   struct npu_diag *diag);

/** Binds a range of a pool to an input, as npu_request_set_input() does plain memory. */
int npu_request_set_input_in_pool(struct npu_request *request, uint32_t input,
				  struct npu_pool *pool, size_t offset, size_t bytes,
				  struct npu_diag *diag);

/** Binds a range of a pool to an output, as npu_request_set_output() does plain memory. */
int npu_request_set_output_in_pool(struct npu_request *request, uint32_t output,
				   struct npu_pool *pool, size_t offset, size_t bytes,
				   struct npu_diag *diag);

/**
 * Fills in the dimensions that the model leaves open for an input. Here a dimension of 0 makes an
 * empty tensor.
 */
int npu_request_set_input_shape(struct npu_request *request, uint32_t input, const uint32_t *dims,
				uint32_t rank, struct npu_diag *diag);

/**
 * Binds an array's data to an input, and takes its shape. Nothing is copied or converted, so its
 * element type must be the input's; npu_model_fit_input() makes such an array.
 */
int npu_request_set_input_array(struct npu_request *request, uint32_t input,
				const struct npu_array *array, struct npu_diag *diag);

/**
 * Does the checking, compiling and allocating that the next run would do. After it, the shapes of
 * the outputs are known.
 */
int npu_request_prepare(struct npu_request *request, struct npu_diag *diag);

/**
 * Runs the program, and returns when it has ended. The result -ENOBUFS means that an output's
 * memory is too small, and npu_request_get_output() then tells its size.
 */
int npu_request_run(struct npu_request *request, struct npu_diag *diag);

/**
 * Runs the program in the background, once each of wait_fds is readable. Each is a sync file,
 * another request's fence or anything else that poll() takes. A run that waits on a failed one
 * fails too.
 *
 * If fence is not NULL, it receives a descriptor that becomes readable when the run has ended, and
 * which the caller closes. Until npu_request_wait() has collected the result, other calls on the
 * request give -EBUSY.
 */
int npu_request_submit(struct npu_request *request, const int *wait_fds, uint32_t wait_count,
		       int *fence, struct npu_diag *diag);

/**
 * Waits for a submitted run, and returns its result. If it is still pending after the timeout, the
 * result is -ETIME. A negative timeout waits for ever.
 */
int npu_request_wait(struct npu_request *request, int timeout_ms, struct npu_diag *diag);

/**
 * Ends a pending run with -ECANCELED, before its next step or the next pass of a loop. Another
 * thread may also call it to end npu_request_run().
 */
void npu_request_cancel(struct npu_request *request);

/**
 * Describes an output with its true shape, once the request is prepared. The array's data is NULL
 * unless the last run succeeded, and is good until the request next changes or runs.
 */
int npu_request_get_output(const struct npu_request *request, uint32_t output,
			   struct npu_array *array, struct npu_diag *diag);

/**
 * Gives the model's variables their first values again. Otherwise they last from run to run, and a
 * failed run leaves them as they were.
 */
int npu_request_reset_state(struct npu_request *request, struct npu_diag *diag);

/** The figures of one run. */
struct npu_stats {
	uint64_t cycles;      /* the engine's counter, summed over the jobs */
	uint64_t macs;	      /* the model's dense multiply-accumulates */
	uint64_t engine_macs; /* those placed on the engine */
	uint64_t dram_bytes;
	uint64_t run_ns;
	uint32_t jobs;
	uint32_t cpu_operations;
	uint64_t reserved[8];
};

/** Fills in the figures of the last run. */
int npu_request_get_stats(const struct npu_request *request, struct npu_stats *stats,
			  struct npu_diag *diag);

/**
 * A function that is called about ten times a second while a job is under way. The fraction goes
 * from 0 to 1.
 */
typedef void npu_progress_fn(void *context, double fraction, uint64_t cycles);

/** Has a function told of the progress of this request's runs. NULL turns that off. */
int npu_request_set_progress(struct npu_request *request, npu_progress_fn *function, void *context,
			     struct npu_diag *diag);

#ifdef __cplusplus
}
#endif

#endif
