/* SPDX-License-Identifier: MIT */
/* What "npu selftest --report" tells of the machine. What cannot be read is said to be so. */
#ifndef NPU_CLI_SYSTEM_REPORT_H
#define NPU_CLI_SYSTEM_REPORT_H

/* The software, the FPGA and the engines' nodes. It touches no engine, so it cannot hang. */
void report_system(void);
/* What a test has left behind: interrupts, the driver's totals and its lines in the log. */
void report_driver(void);

#endif
