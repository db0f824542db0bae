# SPDX-License-Identifier: (GPL-2.0-only OR MIT)
%YAML 1.2
---
$id: http://devicetree.org/schemas/libnpu,npu.yaml#
$schema: http://devicetree.org/meta-schemas/core.yaml#

title: libnpu convolution engine

maintainers:
  - The libnpu contributors <libnpu@example.org>

description:
  A neural network accelerator in FPGA logic, with an AXI4-Lite register port,
  one AXI master behind its own MMU, and a level interrupt. Its size and
  features are read from its registers.

properties:
  compatible:
    const: libnpu,npu

  reg:
    maxItems: 1

  interrupts:
    maxItems: 1

  clocks:
    maxItems: 1

  resets:
    description:
      Must reset the engine alone, and not the interconnect that it is on.
    maxItems: 1

  dma-coherent:
    description:
      Only where the port snoops the CPU's caches, such as a ZynqMP HPC port
      with snooping enabled. HP ports never do.

  iommus:
    maxItems: 1

  power-domains:
    maxItems: 1

  libnpu,max-clock-hz:
    description:
      The highest clock rate at which the design met timing. Above it, the
      engine may compute wrong results without a fault.
    minimum: 1

  libnpu,power-microwatt:
    description: The power of a busy engine, from which programs estimate energy.

required:
  - compatible
  - reg
  - interrupts
  - clocks

additionalProperties: false

examples:
  - |
    npu@a0000000 {
        compatible = "libnpu,npu";
        reg = <0xa0000000 0x1000>;
        interrupts = <0 104 4>;
        clocks = <&zynqmp_clk 71>;
        assigned-clocks = <&zynqmp_clk 71>;
        assigned-clock-rates = <125000000>;
        libnpu,max-clock-hz = <125000000>;
    };
