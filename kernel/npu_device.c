// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The engine's resources, reset and power. */
#include "npu_device.h"

#include <linux/bitfield.h>
#include <linux/clk.h>
#include <linux/delay.h>
#include <linux/dma-mapping.h>
#include <linux/iopoll.h>
#include <linux/platform_device.h>
#include <linux/pm_runtime.h>
#include <linux/property.h>
#include <linux/reset.h>

#define NPU_MAX_CLOCK "libnpu,max-clock-hz"
#define NPU_AUTOSUSPEND_MS 100
#define NPU_RESET_CYCLES 16
#define NPU_DRAIN_POLL_US 100
#define NPU_DRAIN_TIMEOUT_US USEC_PER_SEC

/**
 * npu_device_drain() - Stop the engine, and wait until it has left the bus
 * @npu: The engine, powered.
 *
 * AXI has no abort: a reset with a burst open can hang the interconnect until the next boot.
 *
 * Return: 0, or -ETIMEDOUT if the engine must be neither reset nor stopped.
 */
int npu_device_drain(struct npu_device *npu)
{
	u32 status;

	npu_write(npu, NPU_REG_CONTROL, NPU_CONTROL_ABORT);
	return readl_poll_timeout(npu->regs + NPU_REG_STATE, status, !(status & NPU_STATE_BUSY),
				  NPU_DRAIN_POLL_US, NPU_DRAIN_TIMEOUT_US);
}

/* The reset is synchronous, so the clock must run. */
static int npu_device_pulse_reset(struct npu_device *npu)
{
	int ret = reset_control_assert(npu->reset);

	if (ret)
		return ret;
	fsleep(DIV_ROUND_UP(NPU_RESET_CYCLES * USEC_PER_SEC, (unsigned long)npu->facts.clock_hz));
	return reset_control_deassert(npu->reset);
}

/* The engine must be idle. One that has no reset line has reset its own units at the fault. */
void npu_device_reset(struct npu_device *npu)
{
	int ret = npu_device_pulse_reset(npu);

	if (ret)
		drm_err(&npu->drm, "cannot reset the engine: %d\n", ret);
	npu->chip_owner = 0;
	npu->stats.resets++;
}

static int npu_runtime_resume(struct device *dev)
{
	struct npu_device *npu = dev_get_drvdata(dev);
	int ret = clk_prepare_enable(npu->clock);

	if (ret)
		return ret;
	ret = npu_device_pulse_reset(npu);
	if (ret)
		clk_disable_unprepare(npu->clock);
	return ret;
}

static int npu_runtime_suspend(struct device *dev)
{
	struct npu_device *npu = dev_get_drvdata(dev);

	/* No job can start, so nothing else looks at this. */
	npu->chip_owner = 0;
	clk_disable_unprepare(npu->clock);
	return 0;
}

/* A job takes its reference when submitted, since the clock framework may wait for memory. */
int npu_device_power_get(struct npu_device *npu)
{
	int idx, ret;

	if (!drm_dev_enter(&npu->drm, &idx))
		return -ENODEV;
	ret = pm_runtime_resume_and_get(npu->drm.dev);
	drm_dev_exit(idx);
	return ret;
}

void npu_device_power_put(struct npu_device *npu)
{
	pm_runtime_mark_last_busy(npu->drm.dev);
	pm_runtime_put_autosuspend(npu->drm.dev);
}

static void npu_device_set_asleep(struct npu_device *npu, bool asleep)
{
	mutex_lock(&npu->lock);
	npu->asleep = asleep;
	mutex_unlock(&npu->lock);
	wake_up_all(&npu->changed);
}

/* The running job finishes, as its watchdog ensures. The others wait for the resume. */
static int npu_system_suspend(struct device *dev)
{
	struct npu_device *npu = dev_get_drvdata(dev);
	int ret;

	npu_device_set_asleep(npu, true);
	wait_event(npu->changed, !READ_ONCE(npu->running));
	ret = READ_ONCE(npu->stuck) ? -EBUSY : pm_runtime_force_suspend(dev);
	if (ret)
		npu_device_set_asleep(npu, false);
	return ret;
}

static int npu_system_resume(struct device *dev)
{
	int ret = pm_runtime_force_resume(dev);

	npu_device_set_asleep(dev_get_drvdata(dev), false);
	return ret;
}

/* clang-format off */
const struct dev_pm_ops npu_pm_ops = {
	RUNTIME_PM_OPS(npu_runtime_suspend, npu_runtime_resume, NULL)
	SYSTEM_SLEEP_PM_OPS(npu_system_suspend, npu_system_resume)
};

/* clang-format on */

static void npu_device_power_off(void *data)
{
	struct npu_device *npu = data;
	struct device *dev = npu->drm.dev;

	pm_runtime_dont_use_autosuspend(dev);
	pm_runtime_disable(dev);
	if (!pm_runtime_status_suspended(dev) && !npu->stuck)
		npu_runtime_suspend(dev);
	pm_runtime_set_suspended(dev);
}

static int npu_device_identify(struct npu_device *npu)
{
	struct device *dev = npu->drm.dev;
	u32 id = npu_read(npu, NPU_REG_ID);
	u32 interface;

	if (id != NPU_ID_MAGIC)
		return dev_err_probe(dev, -ENODEV, "ID is %#x: check reg and the bitstream\n", id);
	npu->facts.version = npu_read(npu, NPU_REG_VERSION);
	npu->facts.array = npu_read(npu, NPU_REG_ARRAY);
	npu->facts.memory = npu_read(npu, NPU_REG_MEMORY);
	interface = FIELD_GET(NPU_VERSION_DRIVER, npu->facts.version);
	if (interface != NPU_INTERFACE_VERSION)
		return dev_err_probe(dev, -ENODEV, "interface version %u is unknown\n", interface);

	/* Without a reset line, whoever drove the engine last may have left it running. */
	if (npu_device_drain(npu))
		return dev_err_probe(dev, -EIO, "the engine is stuck on the bus\n");
	npu_write(npu, NPU_REG_IRQ_STATUS, NPU_IRQ_ALL);
	return 0;
}

static void npu_device_release_rate(void *clock)
{
	clk_rate_exclusive_put(clock);
}

/* Logic that is clocked faster than it was timed for gives wrong results, and no fault. */
static int npu_device_check_rate(struct npu_device *npu)
{
	struct device *dev = npu->drm.dev;
	u32 max_hz = 0;
	int ret;

	if (device_property_present(dev, NPU_MAX_CLOCK)) {
		ret = device_property_read_u32(dev, NPU_MAX_CLOCK, &max_hz);
		if (ret || !max_hz)
			return dev_err_probe(dev, -EINVAL, NPU_MAX_CLOCK " is not a rate\n");
		/* Nobody may raise it later. */
		ret = clk_rate_exclusive_get(npu->clock);
		if (!ret)
			ret = devm_add_action_or_reset(dev, npu_device_release_rate, npu->clock);
		if (ret)
			return ret;
	}

	npu->facts.clock_hz = clk_get_rate(npu->clock);
	if (!npu->facts.clock_hz)
		return dev_err_probe(dev, -EINVAL, "the clock has no rate\n");
	if (max_hz && npu->facts.clock_hz > max_hz)
		return dev_err_probe(dev, -ERANGE,
				     "the clock runs at %llu Hz, but the design is timed for %u\n",
				     npu->facts.clock_hz, max_hz);
	return 0;
}

int npu_device_init(struct npu_device *npu, struct platform_device *pdev)
{
	struct device *dev = &pdev->dev;
	int ret;

	npu->regs = devm_platform_ioremap_resource(pdev, 0);
	if (IS_ERR(npu->regs))
		return PTR_ERR(npu->regs);
	npu->clock = devm_clk_get(dev, NULL);
	if (IS_ERR(npu->clock))
		return dev_err_probe(dev, PTR_ERR(npu->clock), "no clock\n");
	npu->reset = devm_reset_control_get_optional_exclusive(dev, NULL);
	if (IS_ERR(npu->reset))
		return dev_err_probe(dev, PTR_ERR(npu->reset), "no reset\n");

	ret = npu_device_check_rate(npu);
	if (ret)
		return ret;
	if (device_get_dma_attr(dev) == DEV_DMA_COHERENT)
		npu->facts.flags |= DRM_NPU_QUERY_COHERENT;
	device_property_read_u32(dev, "libnpu,power-microwatt", &npu->facts.power_uw);

	ret = dma_set_mask_and_coherent(dev, DMA_BIT_MASK(NPU_PHYSICAL_BITS));
	if (ret)
		return dev_err_probe(dev, ret, "no usable DMA mask\n");
	dma_set_max_seg_size(dev, UINT_MAX);

	ret = npu_runtime_resume(dev);
	if (ret)
		return dev_err_probe(dev, ret, "cannot power up\n");
	ret = npu_device_identify(npu);
	if (ret) {
		npu_runtime_suspend(dev);
		return ret;
	}

	pm_runtime_set_active(dev);
	pm_runtime_set_autosuspend_delay(dev, NPU_AUTOSUSPEND_MS);
	pm_runtime_use_autosuspend(dev);
	pm_runtime_enable(dev);
	return devm_add_action_or_reset(dev, npu_device_power_off, npu);
}
