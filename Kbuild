# SPDX-License-Identifier: GPL-2.0-only OR MIT
# make -C /lib/modules/$(uname -r)/build M=$PWD modules
# NPU_RENDER_NODE=y registers a render node even where the kernel has accel nodes.
# NPU_KUNIT=y adds unit tests, which run as the module loads.

obj-$(if $(KBUILD_EXTMOD),m,$(CONFIG_DRM_LIBNPU)) := npu.o
npu-y := $(addprefix kernel/npu_,cache.o charge.o debug.o device.o drv.o fence.o gem.o job.o \
	mmu.o oom.o queue.o sched.o)
npu-$(NPU_KUNIT) += kernel/npu_mmu_test.o

ccflags-y := -I$(src) -I$(obj)
ccflags-$(NPU_RENDER_NODE) += -DNPU_RENDER_NODE

# Stable kernels take API changes too, so the version number tells nothing: try each.
npu_probe = $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) \
	-DKBUILD_MODNAME='"npu"' -DMODULE -fsyntax-only $<

quiet_cmd_npu_probe = PROBE   $@
      cmd_npu_probe = $(CONFIG_SHELL) $(<D)/check-kernel $(objtree) && $(npu_probe) && \
	for feature in $$(sed -n 's/^.ifdef PROBE_//p' $<); do \
		if $(npu_probe) -DPROBE_$$feature 2>/dev/null; then \
			echo "$(pound)define HAVE_$$feature"; \
		fi; \
	done >$@

$(obj)/npu_features.h: $(src)/kernel/npu_probe.c $(objtree)/include/generated/autoconf.h FORCE
	$(call if_changed,npu_probe)

$(addprefix $(obj)/,$(npu-y)): $(obj)/npu_features.h
targets += npu_features.h
