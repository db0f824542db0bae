/* SPDX-License-Identifier: MIT */
/* A 32-bit Arm may lack NEON, so only marked functions use it, once the processor has been asked.
 */
#ifndef NPU_BASE_NEON_H
#define NPU_BASE_NEON_H

#include <stdbool.h>

#if defined(__ARM_PCS_VFP)
#include <sys/auxv.h>

#define NPU_WITH_NEON __attribute__((target("fpu=neon")))

static inline bool npu_has_optional_neon(void)
{
	return getauxval(AT_HWCAP) & HWCAP_ARM_NEON;
}
#else
#define NPU_WITH_NEON

static inline bool npu_has_optional_neon(void)
{
	return false;
}
#endif

#endif
