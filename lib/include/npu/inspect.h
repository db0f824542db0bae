/* SPDX-License-Identifier: MIT */
/*
 * Looking inside a program: where each layer runs and why, what memory it needs, where its cycles
 * go, whether the engine agrees with the CPU, and what its commands are.
 *
 * The conventions of <npu/npu.h> hold. An operation is what the model lists. A layer is what is
 * left to run once the compiler has folded, merged and split the operations. A step is either a job
 * on the engine, which holds many layers, or one layer on the CPU. Later releases may give reserved
 * fields a meaning, and may add to or change the engine's units and counters, which is why those go
 * by name.
 */
#ifndef NPU_INSPECT_H
#define NPU_INSPECT_H

#include <npu/npu.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Compiling with options */

/** Says how to compile. A zeroed configuration gives what npu_program_compile() does. */
struct npu_program_config {
	/* Compile nothing until a request brings its inputs, whose shapes may not be the model's.
	 */
	bool deferred;
	/*
	 * Fuse no layers, drop no channels or pixels and reuse no memory, so that
	 * npu_request_get_layer_output() works.
	 */
	bool keep_tensors;
	/* Split jobs at this worst case, so that others wait less. 0 is the watchdog's limit. */
	uint32_t max_job_cycles;
	uint32_t reserved[8];
};

/** Works like npu_program_compile(), with a configuration, which may be NULL. */
int npu_program_compile_with(struct npu_model *model, struct npu_device *device,
			     const struct npu_program_config *config, struct npu_program **out,
			     struct npu_diag *diag);

/* Explaining */

/**
 * Describes how a program runs for one set of input shapes. It never changes, so threads may share
 * it. The text and the pointers that it gives out last until it is destroyed.
 */
struct npu_explanation;

/** Explains a program for the model's own shapes. It gives -EAGAIN if those are not compiled. */
int npu_program_explain(struct npu_program *program, struct npu_explanation **out,
			struct npu_diag *diag);

/** Prepares a request, and explains its program for the inputs that are bound. Nothing is run. */
int npu_request_explain(struct npu_request *request, struct npu_explanation **out,
			struct npu_diag *diag);

/** Releases an explanation. */
void npu_explanation_destroy(struct npu_explanation *explanation);

/** Says where the compiled form of a model came from. */
enum npu_plan_source {
	NPU_PLAN_COMPILED,
	NPU_PLAN_STORED, /* the model's file is a stored program, and its plan fitted */
	NPU_PLAN_CACHED,
};

/** Holds the totals of an explanation, and the memory that the program needs. */
struct npu_summary {
	enum npu_plan_source source;
	uint32_t operation_count, layer_count, step_count;
	uint32_t jobs;	       /* the other steps are on the CPU */
	uint64_t macs;	       /* dense multiply-accumulates */
	uint64_t engine_macs;  /* those placed on the engine */
	uint64_t worst_cycles; /* of all jobs, with no zeros to skip and a slow bus */

	uint64_t on_chip_bytes;	       /* the peak use of the engine's activation memory */
	uint64_t on_chip_capacity;     /* the size of that memory */
	uint64_t image_bytes;	       /* weights and commands in DRAM, which requests share */
	uint64_t request_device_bytes; /* DRAM that the engine can reach, for each request */
	uint64_t request_host_bytes;   /* ordinary memory, for each request */
	uint64_t reserved[8];
};

/** Fills in the summary. */
void npu_explanation_get_summary(const struct npu_explanation *explanation,
				 struct npu_summary *summary);

/** Describes one layer. */
struct npu_layer_info {
	const char *type;   /* such as "CONV_2D" */
	const char *name;   /* of its first output */
	const char *reason; /* why the engine does not take it, else "" */
	uint32_t operation; /* the index of the model's operation that it came from */
	enum npu_place place;
	uint32_t group; /* on the engine, layers that are fused share this number */
	uint32_t input_count, output_count;
	uint64_t macs;
	const char *short_name; /* the telling part of the name, in up to 36 bytes */
	uint64_t reserved[3];
};

/** Describes a layer. Layers count from 0, in the order that they run. */
int npu_explanation_get_layer(const struct npu_explanation *explanation, uint32_t layer,
			      struct npu_layer_info *info, struct npu_diag *diag);

/** Describes a tensor that a layer reads. An optional input that is omitted gives -ENOENT. */
int npu_explanation_get_input(const struct npu_explanation *explanation, uint32_t layer,
			      uint32_t input, struct npu_operand_info *info, struct npu_diag *diag);

/** Describes a tensor that a layer writes. */
int npu_explanation_get_output(const struct npu_explanation *explanation, uint32_t layer,
			       uint32_t output, struct npu_operand_info *info,
			       struct npu_diag *diag);

/** Says what became of one of the model's operations. */
int npu_explanation_get_operation(const struct npu_explanation *explanation, uint32_t operation,
				  struct npu_operation_info *info, struct npu_diag *diag);

/** Describes one step. */
struct npu_step_info {
	enum npu_place place;
	uint32_t layer;	       /* on the CPU: the layer that it computes */
	uint64_t worst_cycles; /* of a job */
	uint64_t reserved[4];
};

/** Describes a step. Steps count from 0, in the order that they run. */
int npu_explanation_get_step(const struct npu_explanation *explanation, uint32_t step,
			     struct npu_step_info *info, struct npu_diag *diag);

/** The forms that a report can have. The manual's page on profiling describes each of them. */
enum npu_report_form {
	NPU_REPORT_TABLE, /* text for a terminal */
	NPU_REPORT_JSON,
	NPU_REPORT_PAGE,  /* one HTML page that needs no other file; for a profile only */
	NPU_REPORT_TRACE, /* trace events that Perfetto opens; for a profile only */
};

/** Writes the report that "npu explain" prints to new memory, which the caller gives to free(). */
int npu_explanation_report(const struct npu_explanation *explanation, enum npu_report_form form,
			   char **text, struct npu_diag *diag);

/** Receives one line, without a line end. It may quote the model's names, whatever they hold. */
typedef void npu_line_fn(void *context, const char *line);

/**
 * Calls print() with each line of a listing of the steps and of each job's commands. The listing is
 * for people to read, and its form follows the engine's commands from release to release.
 */
int npu_explanation_disassemble(const struct npu_explanation *explanation, npu_line_fn *print,
				void *context, struct npu_diag *diag);

/**
 * Gives a tensor that a layer wrote in the last run, which must have succeeded. The program needs
 * keep_tensors. The data is good until the request next changes or runs.
 */
int npu_request_get_layer_output(const struct npu_request *request, uint32_t layer, uint32_t output,
				 struct npu_array *array, struct npu_diag *diag);

/**
 * Tells whether a finished model, or a body that it calls, has an operation of this type. A model
 * with variables has "READ_VARIABLE", and one with loops has "WHILE".
 */
bool npu_model_has_operation(const struct npu_model *model, const char *type);

/**
 * Gives the present value of one of a prepared request's variables. They count from 0, and the
 * result is -EINVAL past the last. The data is good until the request next changes or runs.
 */
int npu_request_get_variable(const struct npu_request *request, uint32_t variable,
			     struct npu_array *array, struct npu_diag *diag);

/* Checking */

/**
 * Runs a request as npu_request_run() does. It then runs the same inputs and variables on the CPU,
 * and on the request's device with no layers fused, and compares every layer and every output bit
 * for bit. It returns the number of layers compared. A difference gives -EDOM, with a message that
 * names the first layer that differs.
 */
int npu_request_check(struct npu_request *request, struct npu_diag *diag);

/* Profiling */

/** Holds the measurements of one inference. Like an explanation, it never changes. */
struct npu_profile;

/**
 * Runs a request as npu_request_run() does. If that used the engine, it runs the same inputs and
 * variables again, with the engine storing a time stamp for each command. Storing them takes
 * cycles, so the profile keeps the totals of both runs. Layers and commands are from the second.
 */
int npu_request_profile(struct npu_request *request, struct npu_profile **out,
			struct npu_diag *diag);

/** Releases a profile. */
void npu_profile_destroy(struct npu_profile *profile);

/** Returns the explanation that describes the profile's layers. It belongs to the profile. */
const struct npu_explanation *npu_profile_explanation(const struct npu_profile *profile);

/** A number that goes by a name. */
struct npu_figure {
	const char *name;
	uint64_t value;
};

/** Holds what the engine counted in one run, summed over its jobs. */
struct npu_run_totals {
	uint64_t cycles;
	uint64_t multiplies; /* those that the array did, so without the zeros that it skipped */
	uint64_t read_bytes, written_bytes;
	uint64_t tlb_misses;
	uint64_t compute_conflicts, dma_conflicts; /* cycles lost to sharing the on-chip memory */
	const struct npu_figure *units;		   /* the busy cycles of each unit of the engine */
	const struct npu_figure *counters;	   /* every hardware counter */
	uint32_t unit_count, counter_count;
	uint64_t reserved[8];
};

/** Holds the totals of a profile. */
struct npu_profile_summary {
	struct npu_run_totals plain;   /* what the model costs: the run without time stamps */
	struct npu_run_totals stamped; /* the run that the layers add up to */
	double best_dram_rate;	       /* in bytes a cycle, sustained for a few thousand cycles */
	uint32_t command_count;
	uint64_t reserved[4];
};

/** Fills in the summary, whose pointers last as long as the profile. */
void npu_profile_get_summary(const struct npu_profile *profile,
			     struct npu_profile_summary *summary);

/**
 * Says what one layer cost. The engine's units overlap, so cycles are shared out along the time of
 * the unit that computes: a layer has its arithmetic and the gaps before it.
 */
struct npu_layer_cost {
	uint64_t cycles;
	uint64_t dram_bytes;
	uint64_t host_ns;		/* of a layer on the CPU */
	const struct npu_figure *waits; /* the cycles of those gaps, by their cause */
	uint32_t wait_count;
	uint64_t reserved[4];
};

/** Gives the cost of a layer of npu_profile_explanation(). */
int npu_profile_get_layer(const struct npu_profile *profile, uint32_t layer,
			  struct npu_layer_cost *cost, struct npu_diag *diag);

/** Says when one command ran. Cycles count from the start of the first job, and only in jobs. */
struct npu_command_time {
	uint32_t unit; /* an index into the units of struct npu_run_totals */
	uint32_t layer;
	uint64_t start_cycle, end_cycle;
	uint64_t dram_bytes;
	uint32_t step; /* the job that it belongs to */
	uint32_t reserved[3];
};

/** Gives the times of a command. Each unit's commands come in the order that they began. */
int npu_profile_get_command(const struct npu_profile *profile, uint32_t command,
			    struct npu_command_time *time, struct npu_diag *diag);

/** Says when one step ran. The cycles stand still while the host computes. */
struct npu_step_time {
	uint64_t start_cycle, end_cycle;
	uint64_t host_ns; /* of a step on the CPU */
	uint64_t reserved[4];
};

/** Gives the times of a step of npu_profile_explanation(). */
int npu_profile_get_step(const struct npu_profile *profile, uint32_t step,
			 struct npu_step_time *time, struct npu_diag *diag);

/**
 * Writes one of the reports of "npu profile" to new memory, which the caller gives to free(). The
 * title names the model in it, and may be NULL.
 */
int npu_profile_report(const struct npu_profile *profile, enum npu_report_form form,
		       const char *title, char **text, struct npu_diag *diag);

/* Devices and types */

/** Says whether npu_device_open() would choose this device if it were given no name. */
bool npu_device_is_default(const struct npu_device *device);

/** Holds the outcome of one stage of npu_device_selftest(). Its text lasts for the callback. */
struct npu_selftest_stage {
	const char *name;
	const char *detail;	  /* what a stage that passed has found, or "" */
	const char *likely_cause; /* of a failure, or "" */
	int result;		  /* 0 or a negative errno */
	bool simulated;
	uint32_t reserved[4];
};

/** Receives each stage as soon as it has ended. */
typedef void npu_selftest_fn(void *context, const struct npu_selftest_stage *stage);

/**
 * Opens a device, whose name is as for npu_device_open(), and tests its registers, interrupt, DMA
 * and cache coherency, and then a small network. Each stage relies on those before it, so the first
 * failure ends the test and is its result. report may be NULL.
 */
int npu_device_selftest(const char *name, npu_selftest_fn *report, void *context,
			struct npu_diag *diag);

/** Returns NumPy's name for the elements of a type, such as "int8", or NULL for an unknown type. */
const char *npu_type_element_name(enum npu_type type);

#ifdef __cplusplus
}
#endif

#endif
